// A quick hash that is the same in every process.
#pragma once

#include <cstdint>

namespace boxeval {

inline std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

inline std::uint32_t hash_of(std::uint64_t first, std::uint64_t second) {
    return mix(mix(mix(1, first), second), 0) >> 32;
}

}  // namespace boxeval
