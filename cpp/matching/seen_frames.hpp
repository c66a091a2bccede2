// Recognises a frame that a stream has met before.
#pragma once

#include <span>

#include "support/staging.hpp"

namespace boxeval {

// Writes a digest of each frame's annotations that does not depend on their order.
void fingerprint_frames(const Columns& annotations, const Row* frame_of,
                        std::span<std::uint32_t> digests);

// The frames' keys and digests in order of arrival.
class FrameKeySet {
  public:
    std::size_t size() const { return frames.size(); }

    // -1 for a new frame.
    Row find(Row sequence, std::int64_t frame);
    // The frame must be new.
    void add(Row sequence, std::int64_t frame, std::uint32_t digest);

    Buffer<Row> sequences;  // May end early; the rest are 0.
    Buffer<std::int64_t> frames;
    Buffer<std::uint32_t> digests;

  private:
    using Key = std::pair<Row, std::int64_t>;

    Key key(std::size_t place) const {
        return {place < sequences.size() ? sequences[place] : 0, frames[place]};
    }
    Row& slot_of(const Key& wanted);

    // Video arrives in rising order and needs no table, so one is built only when that order
    // breaks.
    std::size_t rising_ = 0, hashed_ = 0;
    Buffer<Row> slots_;
};

}  // namespace boxeval
