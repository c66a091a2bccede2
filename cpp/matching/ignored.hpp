// Finds the predictions that are ignored when they stay unmatched.
#pragma once

#include "matching/driver.hpp"

namespace boxeval {

// Handles annotations flagged `ignore` or `crowd` under the hungarian, gated and greedy rules.
class IgnoredPredictions {
  public:
    // Filters out the run's flagged annotations and returns their number. Afterwards `ignored()`
    // marks the predictions that are not false positives if unmatched; null means there are none.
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
