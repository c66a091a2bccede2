// The scans behind the checks that two sides line up. Python draws the conclusions.
#pragma once

#include <span>

#include "matching/driver.hpp"

namespace boxeval {

// Returns true once a few frames show that no other reading of the sides can fit much better:
// most annotations are found, and far fewer are found a frame earlier or later. False proves
// nothing. Without `are_numbered`, frames have no neighbours. `is_all` says that there is no
// other evidence than these boxes.
bool clearly_fits(const DataSet& data, bool are_numbered, bool is_all);

// The frames in which one side of one sequence has boxes.
struct Span {
    std::int64_t first = 0, last = 0, frames = 0;
    std::int64_t step = 0;  // The greatest common divisor of their distances, or 0 for one frame.
};

struct SequenceSpans {
    Buffer<std::int64_t> sequence;
    Buffer<Span> spans;  // For each sequence, the annotations' and then the predictions'.
};

SequenceSpans find_spans(const Frames& frames);

// Frames are drawn in blocks of consecutive numbers, the lowest priority first. A priority depends
// only on the ids, so every way of batching the frames draws the same ones.
struct DrawnFrames {
    Buffer<Row> index;
    // For each frame, its annotations' priority and then its predictions'. Annotations also belong
    // to the block of a neighbouring frame, so that they are there when the predictions are moved.
    Buffer<std::int64_t> priority;
};

// Returns the frames with a priority below `limit`. `sequence` may be null.
DrawnFrames draw_frames(const std::int64_t* sequence, std::span<const std::int64_t> frame,
                        std::int64_t limit);

}  // namespace boxeval
