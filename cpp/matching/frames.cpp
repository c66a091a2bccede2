#include "matching/frames.hpp"

#include <atomic>
#include <numeric>
#include <optional>

#include "support/errors.hpp"
#include "support/parallel.hpp"
#include "support/sorting.hpp"

namespace boxeval {
namespace {

struct Key {
    std::int64_t sequence, frame;
    auto operator<=>(const Key&) const = default;
};

// Runs of consecutive rows with the same key, and the row at which each run starts.
struct Runs {
    Buffer<Row> starts;
    Buffer<std::int64_t> sequence, frame;
    bool rising = true;

    std::size_t size() const { return frame.size(); }
    Key key(std::size_t run) const { return {sequence.empty() ? 0 : sequence[run], frame[run]}; }

    void resize(std::size_t count, bool has_sequences) {
        starts.resize(count + 1);
        frame.resize(count);
        if (has_sequences) sequence.resize(count);
    }
};

Key key_at(const FrameColumns& columns, std::size_t row) {
    return {columns.sequence ? columns.sequence[row] : 0, columns.frame ? columns.frame[row] : 0};
}

// Returns nothing if the rows are out of order and the runs average less than two rows.
std::optional<Runs> find_runs(const FrameColumns& columns, int threads) {
    const std::int64_t* first = columns.frame ? columns.frame : columns.sequence;
    const std::int64_t* second = columns.frame ? columns.sequence : nullptr;
    const Chunks chunks{first && columns.size ? columns.size - 1 : 0};
    std::vector<Runs> runs_by_chunk(chunks.size());
    std::atomic<bool> rising = true, scattered = false;
    chunks.for_each(threads, [&](std::size_t chunk, std::size_t begin, std::size_t end) {
        constexpr std::size_t step = 1024;
        Row changes[step + lane_padding];
        Runs chunk_runs;
        Key last = key_at(columns, begin);
        for (std::size_t row = begin + 1; row <= end && !scattered; row += step) {
            const std::size_t count =
                kernels().find_changes(first, second, row, std::min(row + step, end + 1), changes);
            const std::size_t known = chunk_runs.size();
            chunk_runs.resize(known + count, columns.sequence);
            bool in_order = true;
            for (std::size_t i = 0; i < count; ++i) {
                const Key key = key_at(columns, changes[i]);
                in_order &= last < key;
                chunk_runs.starts[known + i] = changes[i];
                chunk_runs.frame[known + i] = key.frame;
                if (columns.sequence) chunk_runs.sequence[known + i] = key.sequence;
                last = key;
            }
            if (!in_order) rising = false;
            if (!in_order && 2 * chunk_runs.size() > std::min(row + step, end + 1) - begin)
                scattered = true;
        }
        runs_by_chunk[chunk] = std::move(chunk_runs);
    });
    if (scattered) return {};

    std::vector<std::size_t> offsets{columns.size > 0 ? 1U : 0U};
    for (const Runs& chunk_runs : runs_by_chunk)
        offsets.push_back(offsets.back() + chunk_runs.size());
    Runs runs;
    runs.rising = rising;
    runs.resize(offsets.back(), columns.sequence);
    runs.starts.back() = static_cast<Row>(columns.size);
    if (columns.size > 0) {
        runs.starts[0] = 0;
        runs.frame[0] = key_at(columns, 0).frame;
        if (columns.sequence) runs.sequence[0] = columns.sequence[0];
    }
    chunks.for_each(threads, [&](std::size_t chunk, auto, auto) {
        const Runs& chunk_runs = runs_by_chunk[chunk];
        std::copy_n(chunk_runs.starts.data(), chunk_runs.size(),
                    runs.starts.data() + offsets[chunk]);
        std::ranges::copy(chunk_runs.frame, runs.frame.data() + offsets[chunk]);
        if (columns.sequence)
            std::ranges::copy(chunk_runs.sequence, runs.sequence.data() + offsets[chunk]);
    });
    return runs;
}

// Sorts `order` stably by a column, and returns the column's values in the new order.
Buffer<std::uint64_t> sort_by(const std::int64_t* column, std::size_t size, Buffer<Row>& order,
                              int threads) {
    const Row* before = order.empty() ? nullptr : order.data();
    const auto row = [before](std::size_t i) { return before ? before[i] : Row(i); };
    Sorted sorted = sort_items(
        size, 1, [](std::size_t) { return 0; },
        [&](std::size_t i) { return rising_key(column[row(i)]); }, row, threads);
    order = std::move(sorted.payloads);
    Chunks{size}.for_each(threads, [&](auto, std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) sorted.keys[i] ^= sign_bit;
    });
    return std::move(sorted.keys);
}

Runs sort_rows(const FrameColumns& columns, Buffer<Row>& order, int threads) {
    Buffer<std::uint64_t> frame, sequence;
    if (columns.frame) frame = sort_by(columns.frame, columns.size, order, threads);
    if (columns.sequence) sequence = sort_by(columns.sequence, columns.size, order, threads);
    if (columns.frame && columns.sequence) {
        Chunks{columns.size}.for_each(threads, [&](auto, std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) frame[i] = columns.frame[order[i]];
        });
    }
    const auto as_ids = [](const Buffer<std::uint64_t>& keys) {
        return keys.empty() ? nullptr : reinterpret_cast<const std::int64_t*>(keys.data());
    };
    auto runs = find_runs({as_ids(sequence), as_ids(frame), columns.size}, threads);
    if (!runs || !runs->rising)
        throw InputError("frame: the column changed while it was being read");
    return std::move(*runs);
}

// Returns one run per unique frame, in ascending order. `starts` holds indices into `order`.
Runs group_rows(const FrameColumns& columns, Buffer<Row>& order, int threads) {
    std::optional<Runs> runs = find_runs(columns, threads);
    if (!runs) return sort_rows(columns, order, threads);
    if (runs->rising) return std::move(*runs);

    // The rows of a frame stay together, as in a file written image by image: sort only the runs.
    Buffer<Row> run_order;
    const std::int64_t* sequence = columns.sequence ? runs->sequence.data() : nullptr;
    Runs frames = sort_rows({sequence, runs->frame.data(), runs->size()}, run_order, threads);
    Buffer<Row> run_offsets(runs->size() + 1);
    run_offsets[0] = 0;
    for (std::size_t i = 0; i < runs->size(); ++i) {
        run_offsets[i + 1] =
            run_offsets[i] + (runs->starts[run_order[i] + 1] - runs->starts[run_order[i]]);
    }
    order.resize(columns.size);
    Chunks{runs->size(), 1 << 15}.for_each(threads, [&](auto, std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            std::iota(order.data() + run_offsets[i], order.data() + run_offsets[i + 1],
                      runs->starts[run_order[i]]);
        }
    });
    for (Row& start : frames.starts) start = run_offsets[start];
    return frames;
}

}  // namespace

Frames pair_frames(const FrameColumns& annotations, const FrameColumns& predictions, int threads) {
    Frames frames;
    Runs a = group_rows(annotations, frames.annotations.order, threads);
    Runs p = group_rows(predictions, frames.predictions.order, threads);
    if (a.frame == p.frame && a.sequence == p.sequence) {
        frames.shared = a.size();
        frames.annotations.starts = std::move(a.starts);
        frames.predictions.starts = std::move(p.starts);
        frames.frame = std::move(a.frame);
        frames.sequence = std::move(a.sequence);
        return frames;
    }

    const bool has_sequences = !a.sequence.empty() || !p.sequence.empty();
    const std::size_t most = a.size() + p.size();
    frames.annotations.starts.resize(most + 1);
    frames.predictions.starts.resize(most + 1);
    frames.frame.resize(most);
    frames.sequence.resize(has_sequences ? most : 0);
    std::size_t count = 0;
    for (std::size_t i = 0, j = 0;; ++count) {
        frames.annotations.starts[count] = a.starts[i];
        frames.predictions.starts[count] = p.starts[j];
        if (i == a.size() && j == p.size()) break;
        const auto order = i == a.size()   ? std::strong_ordering::greater
                           : j == p.size() ? std::strong_ordering::less
                                           : a.key(i) <=> p.key(j);
        const Key key = order <= 0 ? a.key(i) : p.key(j);
        frames.frame[count] = key.frame;
        if (has_sequences) frames.sequence[count] = key.sequence;
        i += order <= 0;
        j += order >= 0;
    }
    frames.shared = most - count;
    frames.annotations.starts.resize(count + 1);
    frames.predictions.starts.resize(count + 1);
    frames.frame.resize(count);
    frames.sequence.resize(has_sequences ? count : 0);
    return frames;
}

}  // namespace boxeval
