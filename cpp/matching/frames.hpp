// Pairs the rows of the two sides by sequence and frame.
#pragma once

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"

namespace boxeval {

// Either column may be null, but then it must be null on both sides.
struct FrameColumns {
    const std::int64_t* sequence;
    const std::int64_t* frame;
    std::size_t size;
};

// One side's rows grouped by frame, in input order within each frame.
struct Grouping {
    Buffer<Row> order;  // Empty when the rows are in frame order already.
    Buffer<Row> starts;

    std::size_t size() const { return starts.back(); }
    std::size_t row(std::size_t position) const {
        return order.empty() ? position : order[position];
    }
    Rows rows(std::size_t first_frame, std::size_t end_frame) const {
        const std::size_t begin = starts[first_frame];
        return {order.empty() ? nullptr : order.data() + begin, begin, starts[end_frame] - begin};
    }
};

// Every frame with a box on either side, in ascending order of sequence and frame.
struct Frames {
    Grouping annotations;
    Grouping predictions;
    Buffer<std::int64_t> sequence;  // Empty without a sequence column.
    Buffer<std::int64_t> frame;
    std::size_t shared = 0;  // Frames with boxes on both sides.

    std::size_t size() const { return frame.size(); }
    std::size_t boxes_before(std::size_t index) const {
        return std::size_t(annotations.starts[index]) + predictions.starts[index];
    }
};

Frames pair_frames(const FrameColumns& annotations, const FrameColumns& predictions, int threads);

}  // namespace boxeval
