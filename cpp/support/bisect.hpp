// Binary search over indices.
#pragma once

#include <cstddef>

namespace boxeval {

// Returns the first index in [0, count) for which `is_before` is false, or `count`. It replaces
// `partition_point` over `views::iota`, which Clang before 16 cannot compile with libstdc++.
template <class Predicate>
std::size_t bisect(std::size_t count, Predicate is_before) {
    std::size_t low = 0, high = count;
    while (low < high) {
        const std::size_t middle = low + (high - low) / 2;
        if (is_before(middle)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

}  // namespace boxeval
