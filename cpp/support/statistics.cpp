#include "support/statistics.hpp"

#include <atomic>

#include "support/integer_map.hpp"
#include "support/parallel.hpp"

namespace boxeval {
namespace {

// Calls visit(first row, lanes) for short runs of boxes.
template <class Visit>
void for_each_run(const Coordinates& coordinates, std::size_t begin, std::size_t end, Visit visit) {
    constexpr std::size_t run = 64;
    Stage stage;
    for (std::size_t first = begin; first < end; first += run) {
        visit(first, stage.load(coordinates, {nullptr, first, std::min(run, end - first)}));
    }
}

struct Range {
    std::int64_t low = std::numeric_limits<std::int64_t>::max();
    std::int64_t high = std::numeric_limits<std::int64_t>::min();

    std::uint64_t offset(std::int64_t value) const {
        return std::uint64_t(value) - std::uint64_t(low);
    }
    // Whether a table over the whole range is small compared with the number of values.
    bool is_dense(std::size_t values) const { return low <= high && offset(high) < 1024 + values; }
};

Range range_of(std::span<const std::int64_t> values, int threads) {
    const Chunks chunks{values.size(), std::size_t{1} << 19};
    std::vector<Range> partials(chunks.size());
    chunks.for_each(threads, [&](std::size_t chunk, std::size_t begin, std::size_t end) {
        kernels().widen_range(values.data() + begin, end - begin, partials[chunk].low,
                              partials[chunk].high);
    });
    Range whole;
    for (const Range& partial : partials) {
        whole = {std::min(whole.low, partial.low), std::max(whole.high, partial.high)};
    }
    return whole;
}

}  // namespace

BoxStatistics box_statistics(const Coordinates& coordinates, std::size_t count, int threads) {
    const Chunks chunks{count};
    std::vector<BoxStatistics> partials(chunks.size());
    chunks.for_each(threads, [&](std::size_t chunk, std::size_t begin, std::size_t end) {
        BoxStatistics partial;
        for_each_run(coordinates, begin, end, [&](std::size_t, const Lanes& boxes) {
            kernels().box_statistics(boxes, partial);
        });
        partials[chunk] = partial;
    });
    BoxStatistics whole;
    for (const BoxStatistics& partial : partials) {
        whole.valid &= partial.valid;
        whole.has_zero_area |= partial.has_zero_area;
        whole.may_have_padding |= partial.may_have_padding;
        whole.extent = std::max(whole.extent, partial.extent);
        whole.pixel_like += partial.pixel_like;
        whole.checksum += partial.checksum;
    }
    return whole;
}

void mark_invalid(const Coordinates& coordinates, std::size_t count, bool* invalid) {
    for_each_run(coordinates, 0, count, [&](std::size_t first, const Lanes& boxes) {
        for (std::size_t i = 0; i < boxes.size; ++i) {
            BoxStatistics one;
            kernels().box_statistics(slice(boxes, i, i + 1), one);
            invalid[first + i] = !one.valid;
        }
    });
}

bool all_within(const Reals& column, std::size_t count, double low, double high, int threads) {
    std::atomic<bool> within = true;
    Chunks{count, std::size_t{1} << 19}.for_each(
        threads, [&](auto, std::size_t begin, std::size_t end) {
            if (!kernels().all_within(column, begin, end, low, high)) within = false;
        });
    return within;
}

void write_corners(const Coordinates& coordinates, std::size_t count, double* corners,
                   double* areas) {
    Chunks{count}.for_each(0, [&](auto, std::size_t begin, std::size_t end) {
        for_each_run(coordinates, begin, end, [&](std::size_t first, const Lanes& boxes) {
            if (areas) std::copy_n(boxes.area, boxes.size, areas + first);
            for (std::size_t i = 0; corners && i < boxes.size; ++i) {
                double* box = corners + 4 * (first + i);
                box[0] = boxes.x_min[i], box[1] = boxes.y_min[i];
                box[2] = boxes.x_max[i], box[3] = boxes.y_max[i];
            }
        });
    });
}

Buffer<std::int64_t> unique_values(std::span<const std::int64_t> values, int threads) {
    const Range range = range_of(values, threads);
    if (range.low == range.high) return {range.low};
    Buffer<std::int64_t> unique;
    if (range.is_dense(values.size())) {
        std::vector<std::atomic<bool>> seen(range.offset(range.high) + 1);
        Chunks{values.size(), std::size_t{1} << 19}.for_each(
            threads, [&](auto, auto begin, auto end) {
                for (std::size_t i = begin; i < end; ++i) {
                    auto& flag =
                        seen[std::min<std::uint64_t>(range.offset(values[i]), seen.size() - 1)];
                    if (!flag.load(std::memory_order_relaxed))
                        flag.store(true, std::memory_order_relaxed);
                }
            });
        for (std::size_t i = 0; i < seen.size(); ++i) {
            if (seen[i]) unique.push_back(range.low + std::int64_t(i));
        }
        return unique;
    }
    IntegerMap seen;
    for (const std::int64_t value : values) {
        if (seen.insert(value, 0)) unique.push_back(value);
    }
    std::ranges::sort(unique);
    return unique;
}

void find_positions(std::span<const std::int64_t> values, std::span<const std::int64_t> unique,
                    Row* positions, int threads) {
    const auto fill = [&](auto position_of) {
        Chunks{values.size(), std::size_t{1} << 18}.for_each(
            threads, [&](auto, auto begin, auto end) {
                for (std::size_t i = begin; i < end; ++i) positions[i] = position_of(values[i]);
            });
    };
    const Range range = range_of(unique, 1);
    if (range.is_dense(values.size() + unique.size())) {
        const std::uint64_t outside = range.offset(range.high) + 1;
        Buffer<Row> table(outside + 1, -1);
        const auto slot = [&](std::int64_t value) {
            return std::min(range.offset(value), outside);
        };
        for (std::size_t i = 0; i < unique.size(); ++i) table[slot(unique[i])] = Row(i);
        return fill([&](std::int64_t value) { return table[slot(value)]; });
    }
    IntegerMap table;
    for (std::size_t i = 0; i < unique.size(); ++i) table.insert(unique[i], Row(i));
    fill([&](std::int64_t value) { return table.find(value); });
}

}  // namespace boxeval
