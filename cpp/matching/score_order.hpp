#pragma once

#include <span>

#include "matching/overlaps.hpp"

namespace boxeval {

// Orders a frame's predictions by falling score, equal scores in input order.
class ScoreOrder {
  public:
    // The positions of the predictions that have an edge.
    std::span<const Row> with_edges(const Lanes& predictions, const Overlaps& edges);

    // Each prediction's place among those of its label, from 0.
    const std::int64_t* ranks(const Lanes& predictions);

  private:
    const std::int64_t* rank(const double* score, const std::int64_t* label, std::size_t count);

    Buffer<double> scores_;
    Buffer<std::int64_t> ranks_;
    Buffer<Row> active_, order_, sorted_;
};

}  // namespace boxeval
