// A stable, parallel radix sort of 64-bit keys, each with a 32-bit payload.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace boxeval {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

inline std::uint64_t rising_key(std::int64_t value) { return std::uint64_t(value) ^ sign_bit; }

// Flips the magnitude bits of positive doubles, so that all doubles sort in descending order as
// integers. Applying it twice restores the value.
inline std::uint64_t flip_positive(std::uint64_t bits) { return bits ^ (((bits >> 63) - 1) >> 1); }
inline std::uint64_t falling_key(double score) {
    return flip_positive(std::bit_cast<std::uint64_t>(score + 0.0));  // -0 ties with 0.
}
inline double score_of_key(std::uint64_t key) { return std::bit_cast<double>(flip_positive(key)); }

struct Sorted {
    Buffer<std::uint64_t> keys;
    Buffer<Row> payloads;
    Buffer<Row> group_starts;
};

// Sorts each of the buckets [starts[b], starts[b + 1]) by key.
void sort_buckets(Sorted& items, const Buffer<Row>& starts, int threads);

// Splits the range of the sampled keys into equal bins. Outliers go to the first or last bin.
struct KeyBins {
    KeyBins(Buffer<std::uint64_t> sample, std::size_t items, std::size_t groups);

    std::size_t bin_of(std::uint64_t key) const {
        return std::min<std::uint64_t>((std::max(key, low) - low) >> shift, count - 1);
    }

    std::size_t count = 1;
    std::uint64_t low = 0;
    int shift = 0;
};

// Sorts items by group, then key, then position. Leaves out groups that are not in [0, groups).
template <class GroupOf, class KeyOf, class PayloadOf>
Sorted sort_items(std::size_t count, std::size_t groups, GroupOf group_of, KeyOf key_of,
                  PayloadOf payload_of, int threads) {
    Buffer<std::uint64_t> sample(std::min<std::size_t>(count / 256, 1024));
    for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = key_of(i * count / sample.size());
    const KeyBins bins(std::move(sample), count, groups);
    const std::size_t left_out = groups * bins.count, buckets = left_out + 1;

    // Stores each item's bucket, so that no bucket overflows if a column changes between passes.
    Buffer<std::uint32_t> bucket_of(count);
    const Chunks chunks{count, std::max({std::size_t{1} << 16, count / 64, 16 * buckets})};
    Buffer<Row> next(chunks.size() * buckets, 0);
    chunks.for_each(threads, [&](std::size_t chunk, std::size_t begin, std::size_t end) {
        Row* sizes = &next[chunk * buckets];
        for (std::size_t i = begin; i < end; ++i) {
            const auto group = static_cast<std::size_t>(group_of(i));
            const std::size_t bucket =
                group < groups ? group * bins.count + bins.bin_of(key_of(i)) : left_out;
            bucket_of[i] = static_cast<std::uint32_t>(bucket);
            ++sizes[bucket];
        }
    });

    Buffer<Row> starts(buckets);
    Row total = 0;
    for (std::size_t bucket = 0; bucket < left_out; ++bucket) {
        starts[bucket] = total;
        for (std::size_t chunk = 0; chunk < chunks.size(); ++chunk) {
            total += std::exchange(next[chunk * buckets + bucket], total);
        }
    }
    starts[left_out] = total;

    Sorted sorted{Buffer<std::uint64_t>(total), Buffer<Row>(total), Buffer<Row>(groups + 1)};
    chunks.for_each(threads, [&](std::size_t chunk, std::size_t begin, std::size_t end) {
        Row* next_index = &next[chunk * buckets];
        for (std::size_t i = begin; i < end; ++i) {
            if (bucket_of[i] == left_out) continue;
            const Row index = next_index[bucket_of[i]]++;
            sorted.keys[index] = key_of(i);
            sorted.payloads[index] = payload_of(i);
        }
    });
    bucket_of = Buffer<std::uint32_t>();
    sort_buckets(sorted, starts, threads);
    for (std::size_t group = 0; group <= groups; ++group) {
        sorted.group_starts[group] = starts[group * bins.count];
    }
    return sorted;
}

}  // namespace boxeval
