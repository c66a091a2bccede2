// The pairs of a frame that overlap enough to matter, as a sparse matrix.
#pragma once

#include <algorithm>
#include <limits>

#include "matching/box_index.hpp"

namespace boxeval {

// A frame in which more pairs than this overlap, or nearly do, is refused.
constexpr std::size_t most_overlapping_pairs = 100'000'000;
// The `floor` that accepts every pair with any overlap.
constexpr double any_overlap = std::numeric_limits<double>::min();

// Whether an index is quicker than trying every pair.
inline bool is_large_frame(std::size_t rows, std::size_t columns) {
    return rows * columns > 2048 && std::min(rows, columns) > 8;
}

class Overlaps {
  public:
    // Finds the same-label pairs whose weight is at least `floor`, which must be positive. The
    // weight is the IoU or, for a crowd column, the fraction of the row's box that it covers.
    void find(const Lanes& rows, const Lanes& columns, double floor) {
        plan(rows, columns, floor);
        collect(rows, columns, floor);
    }

    // The two steps of `find`. `plan` returns true if the frame is large and many of its pairs
    // overlap. A dense method may then be faster.
    bool plan(const Lanes& rows, const Lanes& columns, double floor);
    void collect(const Lanes& rows, const Lanes& columns, double floor);

    // Reads the weights from a row-major matrix instead. Here `floor` may have any value.
    void assign(const double* matrix, std::size_t rows, std::size_t columns, double floor);

    // Takes a graph's edges instead, with the weights that weigh(edge) gives them.
    template <class Weigh>
    void assign(const std::uint32_t* starts, const Row* columns, std::size_t rows, Weigh weigh) {
        const std::uint32_t first = starts[0];
        make_room(starts[rows] - first);
        at_least(starts_, rows + 1)[0] = 0;
        std::copy(columns + first, columns + starts[rows], columns_.data());
        for (std::uint32_t edge = first, end = starts[rows]; edge < end; ++edge)
            weights_[edge - first] = weigh(edge);
        for (std::size_t row = 1; row <= rows; ++row) starts_[row] = starts[row] - first;
    }

    // Returns the heaviest edge of each row that has edges. The first wins a tie.
    const std::uint32_t* heaviest(std::size_t rows);

    std::size_t begin(std::size_t row) const { return starts_[row]; }
    std::size_t end(std::size_t row) const { return starts_[row + 1]; }
    Row column(std::size_t edge) const { return columns_[edge]; }
    double weight(std::size_t edge) const { return weights_[edge]; }

  private:
    void make_room(std::size_t edges);
    void try_all(const Lanes& rows, const Lanes& columns, double floor);
    void try_candidates(const Lanes& rows, const Lanes& columns, double floor);

    BoxIndex index_;
    bool use_index_ = false;
    std::size_t candidates_ = 0;
    Buffer<std::uint32_t> starts_, heaviest_;
    Buffer<Row> rows_, columns_;
    Buffer<double> weights_;
};

}  // namespace boxeval
