// Detects frames that a stream has already seen.
#pragma once

#include <span>

#include "support/staging.hpp"

namespace boxeval {

// Writes a digest of each frame's boxes that does not depend on their order.
void fingerprint_frames(const Columns& side, const Row* frame_of, std::span<std::uint32_t> digests);

// The keys and digests of the seen frames, in order of arrival.
class FrameKeySet {
  public:
    std::size_t size() const { return frames.size(); }

    // Returns the frame's index, or -1 for a new frame.
    Row find(Row sequence, std::int64_t frame);
    // The frame must be new.
    void add(Row sequence, std::int64_t frame, std::int64_t digest);

    Buffer<Row> sequences;  // May be shorter than `frames`; the missing values are 0.
    Buffer<std::int64_t> frames;
    Buffer<std::int64_t> digests;

  private:
    using Key = std::pair<Row, std::int64_t>;

    Key key(std::size_t index) const {
        return {index < sequences.size() ? sequences[index] : 0, frames[index]};
    }
    Row& slot_of(const Key& wanted);

    // Video frames arrive in ascending order, where binary search is enough. The hash table is
    // built only for the frames after that order breaks.
    std::size_t rising_ = 0, hashed_ = 0;
    Buffer<Row> slots_;
};

}  // namespace boxeval
