// A hash map with integer keys.
#pragma once

#include <cstdint>
#include <vector>

namespace boxeval {

// Maps 64-bit keys to non-negative positions. It uses open addressing, because allocating one node
// per id would cost more than the matching does.
class IntegerMap {
  public:
    // Returns -1 if the key is absent.
    std::int32_t find(std::int64_t key) const { return slots_[slot_of(key)].position; }

    // Returns false and changes nothing if the key is already present.
    bool insert(std::int64_t key, std::int32_t position) {
        Slot& slot = slots_[slot_of(key)];
        if (slot.position >= 0) return false;
        slot = {key, position};
        if (2 * ++count_ > slots_.size()) grow();
        return true;
    }

  private:
    struct Slot {
        std::int64_t key = 0;
        std::int32_t position = -1;
    };

    std::size_t slot_of(std::int64_t key) const {
        constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        std::uint64_t hash = std::uint64_t(key) * golden_ratio;
        hash = (hash ^ hash >> 32) * golden_ratio;
        const std::size_t mask = slots_.size() - 1;
        std::size_t slot = (hash >> 32) & mask;
        while (slots_[slot].position >= 0 && slots_[slot].key != key) slot = (slot + 1) & mask;
        return slot;
    }

    void grow() {
        std::vector<Slot> old(4 * slots_.size());
        old.swap(slots_);
        for (const Slot& slot : old) {
            if (slot.position >= 0) slots_[slot_of(slot.key)] = slot;
        }
    }

    std::vector<Slot> slots_ = std::vector<Slot>(64);
    std::size_t count_ = 0;
};

}  // namespace boxeval
