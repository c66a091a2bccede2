// Copies rows of the caller's columns into the layout that the kernels read ("staging").
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"

namespace boxeval {

inline double value_at(const Reals& column, std::size_t row) {
    return column.single ? static_cast<const float*>(column.data)[row]
                         : static_cast<const double*>(column.data)[row];
}

inline std::size_t row_at(const Rows& rows, std::size_t position) {
    return rows.listed ? std::size_t(rows.listed[position]) : rows.first + position;
}

// Writes the values of staged rows back to their original rows in a column.
template <class T>
void scatter(const T* values, const Rows& rows, T* column) {
    if (!rows.listed) return void(std::copy_n(values, rows.count, column + rows.first));
    for (std::size_t i = 0; i < rows.count; ++i) column[rows.listed[i]] = values[i];
}

inline Lanes slice(const Lanes& lanes, std::size_t begin, std::size_t end) {
    const auto moved = [begin](auto* field) { return field ? field + begin : field; };
    return {lanes.x_min + begin, lanes.y_min + begin, lanes.x_max + begin,
            lanes.y_max + begin, lanes.area + begin,  moved(lanes.score),
            moved(lanes.label),  moved(lanes.crowd),  end - begin};
}

// Makes a box overlap nothing, which takes it out of matching without moving the others.
inline void filter_out(const Lanes& lanes, std::size_t position) {
    lanes.x_max[position] = -std::numeric_limits<double>::infinity();
}

inline bool is_filtered(const Lanes& lanes, std::size_t position) {
    return lanes.x_max[position] == -std::numeric_limits<double>::infinity();
}

// One side's columns, borrowed from the caller. Any may be null. Their values can change during a
// call, so the core never uses one as an index or a size without checking it.
struct Columns {
    std::size_t size = 0;
    Coordinates coordinates;
    Reals score;
    Reals area;  // For area ranges. If null, the box's own area is used.
    const std::int64_t* label = nullptr;
    const bool* ignore = nullptr;  // On a prediction: not a false positive if unmatched.
    const bool* crowd = nullptr;
    const bool* filtered = nullptr;  // Rows with this flag are treated as absent.
};

// Reads a flag as NumPy does: any non-zero byte is true.
inline bool is_set(const bool* flags, std::size_t row) {
    return flags != nullptr && reinterpret_cast<const unsigned char*>(flags)[row] != 0;
}

// Prefetches the boxes that follow these rows, so that they load while these are matched.
void fetch_following(const Columns& columns, const Rows& rows);

// A worker's private float64 copy of a few rows, small enough to stay in cache.
class Stage {
  public:
    const Lanes& load(const Coordinates& coordinates, const Rows& rows);
    // Also loads scores and labels, and applies `filter_out` to filtered rows.
    const Lanes& load(const Columns& columns, const Rows& rows);
    // Marks the crowds among the rows just loaded, so that they are measured by `ioa`.
    void mark_crowds(const Columns& columns, const Rows& rows);
    // Writes each box's angle into `score`, where `ciou` reads it.
    void add_angles();

    const Lanes& lanes() const { return lanes_; }

  private:
    void reserve(std::size_t count);

    Lanes lanes_{};
    std::size_t capacity_ = 0;
    Buffer<double> reals_;
    Buffer<std::int64_t> integers_;
};

}  // namespace boxeval
