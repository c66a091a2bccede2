#include "matching/seen_frames.hpp"

#include <bit>

#include "support/bisect.hpp"
#include "support/hashing.hpp"

namespace boxeval {
namespace {

// Each field has its own odd factor, so the products do not wait for each other. The high half is
// folded down first, because the low bits of a short number such as 12.5 are all zero.
std::uint64_t spread(double value, std::uint64_t factor) {
    const auto bits = std::bit_cast<std::uint64_t>(value + 0.0);
    return (bits ^ bits >> 32) * factor;
}

}  // namespace

void fingerprint_frames(const Columns& side, const Row* frame_of,
                        std::span<std::uint32_t> digests) {
    constexpr std::size_t run = 256;
    std::ranges::fill(digests, 0);
    Stage stage;
    for (std::size_t first = 0; first < side.size; first += run) {
        const Lanes& boxes = stage.load(side, {nullptr, first, std::min(run, side.size - first)});
        for (std::size_t i = 0, row = first; i < boxes.size; ++i, ++row) {
            const double size = side.area.data ? value_at(side.area, row) : boxes.area[i];
            const std::uint64_t reals =
                spread(boxes.x_min[i], 0xff51afd7ed558ccd) +
                spread(boxes.y_min[i], 0xc4ceb9fe1a85ec53) +
                spread(boxes.x_max[i], 0xbf58476d1ce4e5b9) +
                spread(boxes.y_max[i], 0x94d049bb133111eb) +
                spread(boxes.score ? boxes.score[i] : size, 0xd6e8feb86659fd93);
            const std::uint64_t label = boxes.label ? boxes.label[i] : 0;
            const std::uint64_t others =
                4 * label + 2 * is_set(side.ignore, row) + is_set(side.crowd, row);
            if (const auto frame = std::size_t(frame_of[row]); frame < digests.size())
                digests[frame] += mix(mix(1, reals), others) >> 32;
        }
    }
}

Row& FrameKeySet::slot_of(const Key& wanted) {
    std::size_t slot = std::uint64_t{hash_of(wanted.first, wanted.second)} * slots_.size() >> 32;
    while (slots_[slot] >= 0 && key(slots_[slot]) != wanted)
        slot = slot + 1 < slots_.size() ? slot + 1 : 0;
    return slots_[slot];
}

Row FrameKeySet::find(Row sequence, std::int64_t frame) {
    const Key wanted{sequence, frame};
    if (rising_ > 0 && wanted <= key(rising_ - 1)) {
        const std::size_t index = bisect(rising_, [&](std::size_t i) { return key(i) < wanted; });
        if (key(index) == wanted) return Row(index);
    }
    if (rising_ == size()) return -1;
    const std::size_t others = size() - rising_;
    if (4 * others >= 3 * slots_.size()) {
        slots_.assign(2 * others + 64, -1);
        hashed_ = rising_;
    }
    for (; hashed_ < size(); ++hashed_) slot_of(key(hashed_)) = Row(hashed_);
    return slot_of(wanted);
}

void FrameKeySet::add(Row sequence, std::int64_t frame, std::int64_t digest) {
    if (rising_ == size() && (rising_ == 0 || key(rising_ - 1) < Key{sequence, frame})) ++rising_;
    if (sequence != 0) {
        sequences.resize(size(), 0);
        sequences.push_back(sequence);
    }
    frames.push_back(frame);
    digests.push_back(digest);
}

}  // namespace boxeval
