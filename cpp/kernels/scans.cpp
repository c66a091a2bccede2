// Single passes over input columns.
#include "kernels/simd.hpp"

namespace boxeval::BOXEVAL_ISA {
namespace {

// Listed rows are scattered, so each is fetched this many rows before it is needed.
constexpr std::size_t fetch_ahead = 24;

template <class T, BoxFormat format, bool listed>
void stage_as(const T* __restrict values, const Rows& rows, double* __restrict x_min,
              double* __restrict y_min, double* __restrict x_max, double* __restrict y_max,
              double* __restrict area) {
    const std::size_t count = rows.count, first = rows.first;
    for (std::size_t i = 0; i < count; ++i) {
        if (listed && i + fetch_ahead < count) {
            __builtin_prefetch(values + 4 * std::size_t(rows.listed[i + fetch_ahead]));
        }
        const T* box = values + 4 * (listed ? std::size_t(rows.listed[i]) : first + i);
        const double a = box[0], b = box[1], c = box[2], d = box[3];
        if constexpr (format == BoxFormat::xyxy) {
            x_min[i] = a, y_min[i] = b, x_max[i] = c, y_max[i] = d;
            area[i] = (c - a) * (d - b);
        } else if constexpr (format == BoxFormat::xywh) {
            x_min[i] = a, y_min[i] = b, x_max[i] = a + c, y_max[i] = b + d;
            area[i] = c * d;
        } else {
            x_min[i] = a - c / 2, y_min[i] = b - d / 2, x_max[i] = a + c / 2, y_max[i] = b + d / 2;
            area[i] = c * d;
        }
    }
}

template <class T, BoxFormat format>
void stage_format(const void* values, const Rows& rows, const Lanes& to) {
    const auto stage = rows.listed ? stage_as<T, format, true> : stage_as<T, format, false>;
    stage(static_cast<const T*>(values), rows, to.x_min, to.y_min, to.x_max, to.y_max, to.area);
}

template <class T>
void stage_type(const Coordinates& from, const Rows& rows, const Lanes& to) {
    switch (from.format) {
        case BoxFormat::xyxy:
            return stage_format<T, BoxFormat::xyxy>(from.values.data, rows, to);
        case BoxFormat::xywh:
            return stage_format<T, BoxFormat::xywh>(from.values.data, rows, to);
        case BoxFormat::cxcywh:
            return stage_format<T, BoxFormat::cxcywh>(from.values.data, rows, to);
    }
}

void stage_boxes(const Coordinates& from, const Rows& rows, const Lanes& to) {
    (from.values.single ? stage_type<float> : stage_type<double>)(from, rows, to);
    if (!from.whole_pixels) return;
    for (std::size_t i = 0; i < rows.count; i += width) {
        const Doubles x_max = load(to.x_max + i) + 1, y_max = load(to.y_max + i) + 1;
        store(to.x_max + i, x_max);
        store(to.y_max + i, y_max);
        store(to.area + i, (x_max - load(to.x_min + i)) * (y_max - load(to.y_min + i)));
    }
}

// Replaces NaN, which would break sorting. The caller could write one after the column was checked.
inline double orderable(double score) { return score > -__DBL_MAX__ ? score : -__DBL_MAX__; }

template <class T>
void stage_scores_as(const T* __restrict from, const Rows& rows, double* __restrict to) {
    const std::size_t count = rows.count, first = rows.first;
    if (rows.listed) {
        for (std::size_t i = 0; i < count; ++i) to[i] = orderable(from[rows.listed[i]]);
    } else {
        for (std::size_t i = 0; i < count; ++i) to[i] = orderable(from[first + i]);
    }
}

void stage_scores(const Reals& from, const Rows& rows, double* to) {
    if (from.single) return stage_scores_as(static_cast<const float*>(from.data), rows, to);
    stage_scores_as(static_cast<const double*>(from.data), rows, to);
}

void box_statistics(const Lanes& boxes, BoxStatistics& statistics) {
    using Words = std::uint64_t __attribute__((vector_size(width * 8)));
    Integers invalid{}, zero_area{}, padding{}, pixel_like{};
    Words checksum{};
    Doubles extent{};
    for (std::size_t i = 0; i < boxes.size; i += width) {
        const Integers used = first_lanes(boxes.size - i);
        const Doubles x_min = load(boxes.x_min + i), x_max = load(boxes.x_max + i);
        const Doubles y_min = load(boxes.y_min + i), y_max = load(boxes.y_max + i);
        const Doubles area = load(boxes.area + i);
        const Doubles reach = used ? max(max(x_max, y_max), -min(x_min, y_min)) : Doubles{};
        invalid |= used & ~((x_min <= x_max) & (y_min <= y_max) & (area >= 0));
        zero_area |= used & (area == 0);
        padding |= used & (max(x_max, y_max) <= 0);
        pixel_like -= reach >= pixel_like_coordinate;
        extent = max(extent, reach);
        checksum += Words(used) & (Words(x_min) + Words(y_min) + Words(x_max) + Words(y_max));
    }
    for (std::size_t lane = 0; lane < width; ++lane) statistics.checksum += checksum[lane];
    statistics.extent = highest(max(extent, splat(statistics.extent)))[0];
    statistics.valid &= total(invalid) == 0 && statistics.extent <= largest_coordinate;
    statistics.has_zero_area |= total(zero_area) != 0;
    statistics.may_have_padding |= total(padding) != 0;
    statistics.pixel_like += total(pixel_like);
}

template <class T>
bool all_within_as(const T* values, std::size_t begin, std::size_t end, double low, double high) {
    std::int64_t inside = 0;
    for (std::size_t i = begin; i < end; ++i) inside += (values[i] >= low) & (values[i] <= high);
    return std::size_t(inside) == end - begin;
}

bool all_within(const Reals& column, std::size_t begin, std::size_t end, double low, double high) {
    return column.single
               ? all_within_as(static_cast<const float*>(column.data), begin, end, low, high)
               : all_within_as(static_cast<const double*>(column.data), begin, end, low, high);
}

void widen_range(const std::int64_t* values, std::size_t count, std::int64_t& low,
                 std::int64_t& high) {
    std::int64_t least = low, most = high;
    for (std::size_t i = 0; i < count; ++i) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    low = least, high = most;
}

std::size_t add_ious(const double* ious, std::size_t count, double min_iou, IouSum& sum) {
    constexpr auto scale = double(std::uint64_t{1} << iou_fraction_bits);
    Integers high{}, low{}, accepted{};
    for (std::size_t i = 0; i < count; i += width) {
        const Doubles values = load_first(ious + i, count - i < width ? count - i : width);
        // Clamps the IoU: rounding can push it past 1, and a column that was changed after its
        // check can hold any value.
        const Doubles kept = values >= min_iou ? min(values, splat(4.0)) : Doubles{};
        const auto fixed = __builtin_convertvector(kept * scale, Integers);
        high += fixed >> 32;
        low += fixed & 0xffffffff;
        accepted -= values >= min_iou;
    }
    sum.high += total(high);
    sum.low += total(low);
    return total(accepted);
}

std::size_t find_changes(const std::int64_t* first, const std::int64_t* second, std::size_t begin,
                         std::size_t end, Row* changes) {
    std::size_t count = 0, row = begin;
    for (; row + width <= end; row += width) {
        Integers difference = load(first + row) ^ load(first + row - 1);
        if (second) difference |= load(second + row) ^ load(second + row - 1);
        const unsigned bits = bits_at_least(difference != 0 ? splat(1.0) : Doubles{}, splat(1.0));
        pack_positions(changes + count, bits, row);
        count += __builtin_popcount(bits);
    }
    for (; row < end; ++row) {
        changes[count] = static_cast<Row>(row);
        count += first[row] != first[row - 1] || (second && second[row] != second[row - 1]);
    }
    return count;
}

}  // namespace

void add_scans(Kernels& table) {
    table.stage_boxes = stage_boxes;
    table.stage_scores = stage_scores;
    table.box_statistics = box_statistics;
    table.all_within = all_within;
    table.widen_range = widen_range;
    table.add_ious = add_ious;
    table.find_changes = find_changes;
}

}  // namespace boxeval::BOXEVAL_ISA
