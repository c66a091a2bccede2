// Checks and summaries of whole columns.
#pragma once

#include <span>

#include "support/staging.hpp"

namespace boxeval {

BoxStatistics box_statistics(const Coordinates& coordinates, std::size_t count, int threads);

// Flags each box that is not finite or has its corners out of order.
void mark_invalid(const Coordinates& coordinates, std::size_t count, bool* invalid);

// Returns false if a value is NaN or outside [low, high].
bool all_within(const Reals& column, std::size_t count, double low, double high, int threads);

// Writes float64 corners (four per row) and areas.
void write_corners(const Coordinates& coordinates, std::size_t count, double* corners,
                   double* areas);

// Returns the unique values in ascending order.
Buffer<std::int64_t> unique_values(std::span<const std::int64_t> values, int threads);

// Writes each value's index in `unique`, or -1 if it is absent.
void find_positions(std::span<const std::int64_t> values, std::span<const std::int64_t> unique,
                    Row* positions, int threads);

}  // namespace boxeval
