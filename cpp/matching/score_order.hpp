// Ranks the predictions of one frame by score.
#pragma once

#include <span>

#include "matching/overlaps.hpp"

namespace boxeval {

// Orders a frame's predictions by descending score. Equal scores keep their input order.
class ScoreOrder {
  public:
    // Returns the indices of the predictions that have an edge, in score order.
    std::span<const Row> with_edges(const Lanes& predictions, const Overlaps& edges);

    // Returns each prediction's rank within its label, starting at 0.
    const std::int64_t* ranks(const Lanes& predictions);

  private:
    const std::int64_t* rank(const double* score, const std::int64_t* label, std::size_t count);

    Buffer<double> scores_;
    Buffer<std::int64_t> ranks_;
    Buffer<Row> active_, order_, sorted_;
};

}  // namespace boxeval
