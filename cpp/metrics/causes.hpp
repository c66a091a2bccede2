// Finds the cause of each false positive and each missed annotation.
#pragma once

#include "matching/driver.hpp"

namespace boxeval {

// If several causes apply, the first one listed wins.
enum class Cause : std::uint8_t {
    none,
    confusion,       // It is paired with an error of another class.
    assignment,      // Another matching of the same boxes would have one error less of each kind.
    low_score,       // The miss would be found with the predictions below the least score,
    outside_region,  // or with those outside the region.
    taken,           // A box of its class fits, but is needed for another.
    other_class,     // A box of another class fits, but is needed for another.
    poor_fit,
    alone,
};

struct CauseSearch {
    const Row* matched_annotation;  // One per prediction.
    const Cause* filtered_by;  // Likewise: `low_score`, `outside_region` or `none`. May be null.
    const bool* missed;        // One per annotation.
    double min_iou, poor_iou;

    Cause* of_annotation;
    Cause* of_prediction;
    // For each prediction, the missed annotation of another class that it was confused with, or -1.
    // Pairs are one to one, and are chosen by descending IoU.
    Row* mistaken_for;
};

// Ignored annotations and crowds are never the cause of an error.
void find_causes(const DataSet& data, const CauseSearch& search);

}  // namespace boxeval
