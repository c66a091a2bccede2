// Checks and summaries of whole columns.
#pragma once

#include <span>

#include "support/staging.hpp"

namespace boxeval {

BoxStatistics box_statistics(const Coordinates& coordinates, std::size_t count, int threads);

// Flags each box that is not finite or has its corners out of order.
void mark_invalid(const Coordinates& coordinates, std::size_t count, bool* invalid);

// False if a value is NaN or outside [low, high].
bool all_within(const Reals& column, std::size_t count, double low, double high, int threads);

// Writes float64 corners, four a row, and areas.
void write_corners(const Coordinates& coordinates, std::size_t count, double* corners,
                   double* areas);

// The values that occur, in rising order.
Buffer<std::int64_t> unique_values(std::span<const std::int64_t> values, int threads);

// Writes where each value stands in `distinct`, or -1.
void find_positions(std::span<const std::int64_t> values, std::span<const std::int64_t> distinct,
                    Row* positions, int threads);

}  // namespace boxeval
