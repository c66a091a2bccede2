// Finds the cause of each false positive and each missed annotation.
#pragma once

#include "matching/driver.hpp"

namespace boxeval {

// If several causes apply, the first one listed wins. Only a prediction can be a duplicate.
enum class Cause : std::uint8_t { none, assignment, duplicate, wrong_class, poor_fit, alone };

struct CauseSearch {
    const Row* matched_annotation;  // One per prediction.
    const bool* missed;             // One per annotation.
    double min_iou, poor_iou;

    Cause* of_annotation;
    Cause* of_prediction;
    // For each prediction, the missed annotation of another class that it was confused with, or -1.
    // Pairs are one to one, and are chosen by descending IoU.
    Row* mistaken_for;
};

// Ignored annotations, crowds and filtered predictions are never the cause of an error.
void find_causes(const DataSet& data, const CauseSearch& search);

}  // namespace boxeval
