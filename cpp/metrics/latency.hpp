// Which frame's output a live system shows at each frame, after Li, Wang and Ramanan, "Towards
// Streaming Perception" (ECCV 2020).
#pragma once

#include <span>

#include "kernels/kernels.hpp"

namespace boxeval {

// For each frame of one sequence, writes the frame whose output is shown, or -1. `latency` is in
// seconds, and has one value or one per frame. No `workers` means any number.
//
// Seconds are added in floating point, as the paper's scripts add them, so that its figures come
// out. But a whole number of frames is counted in frames, or rounding would decide every output.
void schedule(std::span<const double> latency, double fps, std::size_t workers,
              std::span<Row> shown);

}  // namespace boxeval
