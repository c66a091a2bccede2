// Says why each false positive and each miss happened.
#pragma once

#include "matching/driver.hpp"

namespace boxeval {

// Of those that apply, the first counts. Only a prediction can be a duplicate.
enum class Cause : std::uint8_t { none, assignment, duplicate, wrong_class, poor_fit, alone };

struct CauseSearch {
    const Row* matched_annotation;  // Of each prediction.
    const bool* missed;             // Of each annotation.
    double min_iou, poor_iou;

    Cause* of_annotation;
    Cause* of_prediction;
    // For each prediction, the missed annotation of another class that it stands for, or -1.
    // Pairs are one to one, and are taken by falling IoU.
    Row* mistaken_for;
};

// Flagged annotations and dropped predictions explain nothing.
void find_causes(const DataSet& data, const CauseSearch& search);

}  // namespace boxeval
