// Average precision of resampled data, from what each prediction counted as. Nothing is matched
// again.
#pragma once

#include "metrics/curves.hpp"
#include "metrics/precision.hpp"

namespace boxeval {

// How AP weighs the recalls.
struct RecallGrid {
    int steps;       // The recalls are 0, 1 / steps, ..., 1. With 0, every recall counts.
    bool are_ends;   // They are the ends of trapezoids, and a recall must be passed to count.
    bool enveloped;  // Precision is the best at that recall or beyond.
};

struct Resampling {
    const Ranking& ranking;
    Reals score;
    // One of these is null. Steps have one setting.
    const MatchFlags* match_flags;
    const Step* steps;
    std::size_t settings;
    const Row* rank;  // Null if nothing is capped.
    Row cap;
    const Row* group_of;

    std::span<const std::int64_t> classes;
    const float* annotations;  // Listed classes × resamples.
    const float* draws;        // Groups × resamples: how often each group was drawn.
    std::size_t groups, resamples;
    RecallGrid grid;
};

// Writes AP by listed class, setting and resample. It is 0 without annotations. A curve is read at
// up to 256 scores, since more would change AP by far less than resampling does.
void resample_ap(const Resampling& job, float* ap, int threads);

}  // namespace boxeval
