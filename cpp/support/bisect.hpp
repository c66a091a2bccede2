#pragma once

#include <cstddef>

namespace boxeval {

// The first number in [0, count) that `is_before` rejects, or `count`. It stands in for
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
