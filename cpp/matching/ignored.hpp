#pragma once

#include "matching/driver.hpp"

namespace boxeval {

// Deals with annotations flagged `ignore` or `crowd` under the three rules.
class IgnoredPredictions {
  public:
    // Withdraws the run's flagged annotations and returns their number. Then `excused()` marks the
    // predictions that are no false positives when left over; it is null if none can be.
    std::size_t apply(const DataSet& data, const StagedRun& run, double min_iou);

    const std::uint8_t* ignored() const { return any_ ? ignored_.data() : nullptr; }

  private:
    bool any_ = false;
    Buffer<std::uint8_t> ignored_;
    Buffer<Row> flagged_rows_;
    Stage flagged_;
    Overlaps edges_;
};

}  // namespace boxeval
