#include "matching/seen_frames.hpp"

#include <bit>

#include "support/bisect.hpp"

namespace boxeval {
namespace {

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

}  // namespace

void fingerprint_frames(const Columns& annotations, const Row* frame_of,
                        std::span<std::uint32_t> digests) {
    constexpr std::size_t run = 256;
    std::ranges::fill(digests, 0);
    Stage stage;
    for (std::size_t first = 0; first < annotations.size; first += run) {
        const Lanes& boxes =
            stage.load(annotations, {nullptr, first, std::min(run, annotations.size - first)});
        for (std::size_t i = 0, row = first; i < boxes.size; ++i, ++row) {
            const double size =
                annotations.area.data ? value_at(annotations.area, row) : boxes.area[i];
            std::uint64_t hash =
                1 + 2 * is_set(annotations.ignore, row) + 4 * is_set(annotations.crowd, row);
            for (const double value :
                 {boxes.x_min[i], boxes.y_min[i], boxes.x_max[i], boxes.y_max[i], size}) {
                hash = mix(hash, std::bit_cast<std::uint64_t>(value + 0.0));
            }
            hash = mix(mix(hash, boxes.label ? boxes.label[i] : 0), 0);
            if (const auto frame = std::size_t(frame_of[row]); frame < digests.size())
                digests[frame] += hash >> 32;
        }
    }
}

Row& FrameKeySet::slot_of(const Key& wanted) {
    std::size_t slot =
        (mix(mix(mix(0, wanted.first), wanted.second), 0) >> 32) * slots_.size() >> 32;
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

void FrameKeySet::add(Row sequence, std::int64_t frame, std::uint32_t digest) {
    if (rising_ == size() && (rising_ == 0 || key(rising_ - 1) < Key{sequence, frame})) ++rising_;
    if (sequence != 0) {
        sequences.resize(size(), 0);
        sequences.push_back(sequence);
    }
    frames.push_back(frame);
    digests.push_back(digest);
}

}  // namespace boxeval
