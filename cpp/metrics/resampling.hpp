// Average precision of resampled data, from each prediction's step: nothing is matched again.
#pragma once

#include <span>

#include "metrics/curves.hpp"

namespace boxeval {

// One side's rows. Those of class -1 are left out.
struct Membership {
    std::span<const Row> class_of;
    const Row* unit_of;
};

struct Resampling {
    Membership annotations, predictions;
    Reals score;
    const Step* steps;
    // Class k's curve is read at the descending scores in [level_starts[k], level_starts[k + 1]).
    std::span<const double> levels;
    std::span<const Row> level_starts;
    // Units × resamples: how often each unit was drawn.
    const float* draws;
    std::size_t units, resamples;
    int threads;
};

// Writes each resample's all-points AP, averaged over the classes that have annotations in it.
void resample_mean_ap(const Resampling& job, double* mean_ap);

}  // namespace boxeval
