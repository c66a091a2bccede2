#include "support/sorting.hpp"

#include <array>

namespace boxeval {
namespace {

constexpr std::size_t short_bucket = 24;
constexpr int most_digit_bits = 12;

void insertion_sort(std::uint64_t* keys, Row* payloads, std::size_t count) {
    for (std::size_t i = 1; i < count; ++i) {
        const std::uint64_t key = keys[i];
        if (keys[i - 1] <= key) continue;
        const Row payload = payloads[i];
        std::size_t index = i;
        for (; index > 0 && keys[index - 1] > key; --index) {
            keys[index] = keys[index - 1];
            payloads[index] = payloads[index - 1];
        }
        keys[index] = key;
        payloads[index] = payload;
    }
}

class alignas(64) BucketSorter {
  public:
    void sort(std::uint64_t* keys, Row* payloads, std::size_t count) {
        if (count <= short_bucket) return insertion_sort(keys, payloads, count);
        std::uint64_t low = keys[0], high = keys[0];
        for (std::size_t i = 0; i < count; ++i) {
            low = std::min(low, keys[i]);
            high = std::max(high, keys[i]);
        }
        if (low == high) return;

        const int bits = std::min<int>(most_digit_bits, std::bit_width(count) + 1);
        const int shift = std::max(0, int(std::bit_width(high - low)) - bits);
        const std::size_t digits = ((high - low) >> shift) + 1;
        std::array<Row, std::size_t{1} << most_digit_bits> next;
        std::fill_n(next.begin(), digits, 0);
        std::uint64_t* old_keys = at_least(keys_, count);
        Row* old_payloads = at_least(payloads_, count);
        std::copy_n(keys, count, old_keys);
        std::copy_n(payloads, count, old_payloads);
        for (std::size_t i = 0; i < count; ++i) ++next[(keys[i] - low) >> shift];
        Row total = 0, longest = 0;
        for (std::size_t digit = 0; digit < digits; ++digit) {
            longest = std::max(longest, next[digit]);
            total += std::exchange(next[digit], total);
        }
        for (std::size_t i = 0; i < count; ++i) {
            const Row index = next[(old_keys[i] - low) >> shift]++;
            keys[index] = old_keys[i];
            payloads[index] = old_payloads[i];
        }
        if (shift == 0) return;

        for (std::size_t digit = 0, begin = 0;
             std::size_t(longest) > short_bucket && digit < digits; ++digit) {
            const std::size_t length = next[digit] - begin;
            if (length > short_bucket) sort(keys + begin, payloads + begin, length);
            begin += length;
        }
        insertion_sort(keys, payloads, count);  // Finishes all the short buckets in one pass.
    }

  private:
    Buffer<std::uint64_t> keys_;
    Buffer<Row> payloads_;
};

}  // namespace

KeyBins::KeyBins(Buffer<std::uint64_t> sample, std::size_t items, std::size_t groups) {
    // The cache must hold one line of every bucket, and later one whole bucket.
    constexpr std::size_t most_buckets = 1024, bucket_size = 2048;
    const std::size_t wanted =
        std::min(most_buckets, items / bucket_size) / std::max<std::size_t>(groups, 1);
    if (wanted < 2 || sample.empty()) return;
    std::ranges::sort(sample);
    const std::size_t outliers = sample.size() / 128;
    low = sample[outliers];
    const std::uint64_t range = sample[sample.size() - 1 - outliers] - low;
    shift = std::max(0, int(std::bit_width(range)) - int(std::bit_width(wanted) - 1));
    count = (range >> shift) + 1;
}

void sort_buckets(Sorted& items, const Buffer<Row>& starts, int threads) {
    const std::size_t buckets = starts.size() - 1;
    const Chunks tasks{buckets, items.keys.size() < 32768 ? buckets + 1 : buckets / 1024 + 1};
    std::vector<BucketSorter> sorters(worker_count(tasks.size(), threads));
    parallel_for(tasks.size(), int(sorters.size()), [&](std::size_t task, int worker) {
        for (std::size_t bucket = tasks.begin(task); bucket < tasks.end(task); ++bucket) {
            const Row begin = starts[bucket];
            sorters[worker].sort(items.keys.data() + begin, items.payloads.data() + begin,
                                 starts[bucket + 1] - begin);
        }
    });
}

}  // namespace boxeval
