// Precision, recall and F1 at given scores, from match flags.
#pragma once

#include "metrics/precision.hpp"

namespace boxeval {

struct RatioQuery {
    const MatchFlags* match_flags;  // Only the first setting is read, in which none is ignored.
    Reals score;
    std::span<const std::int64_t> classes;
    const std::int64_t* annotations;  // One count per listed class.
    std::span<const double> scores;   // In ascending order.
};

// Writes the classes' mean precision, then recall, then F1, at each of the scores. Between two
// predictions, precision and recall lie on straight lines. A class without predictions has zeros.
void mean_ratios_at(const Ranking& ranking, const RatioQuery& query, double* means, int threads);

}  // namespace boxeval
