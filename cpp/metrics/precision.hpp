// Computes precision at fixed recalls from match flags, without a settings x predictions array.
#pragma once

#include "matching/greedy.hpp"

namespace boxeval {

// Predictions by class, then by descending score. Class k is at [starts[k], starts[k + 1]).
struct Ranking {
    Buffer<Row> rows;
    Buffer<Row> starts;
    std::size_t of_rows;  // The number of input rows, including those left out.

    std::span<const Row> of_class(std::size_t k) const {
        return {rows.data() + starts[k], rows.data() + starts[k + 1]};
    }
};

// Ties keep the order of `order`, or of the rows if that is null. Class -1 is left out.
Ranking rank_by_class(const Reals& score, const Row* class_of, const Row* order, std::size_t count,
                      std::size_t classes, int threads);

// Writes, for each class and setting, how many annotations count.
void count_annotations(std::span<const Settings> counts, const Row* class_of, std::size_t classes,
                       std::size_t settings, std::int64_t* totals);

struct PrecisionQuery {
    std::span<const MatchFlags> match_flags;
    Reals score;
    const Row* rank;  // Rank within the frame; null if nothing is capped.
    std::size_t settings;
    std::span<const std::int64_t> classes;       // The classes to compute.
    const std::int64_t* annotations;             // Counts per listed class and setting.
    std::span<const std::int64_t> caps;          // True positives are counted per cap.
    std::span<const std::int64_t> sampled_caps;  // Precision is sampled per cap.
    // Without recalls, there is a single sample: the area under the envelope.
    std::span<const double> recalls;
    double guard;  // Added to precision's divisor.

    std::size_t points() const { return std::max<std::size_t>(recalls.size(), 1); }
};

// Arrays indexed by class, setting and cap; `precision` and `score` also by recall. `score` may be
// null. Where no annotation counts, precision and score are -1.
struct PrecisionTables {
    std::int64_t* tp;
    double* precision;
    double* score;
};

void sample_precision(const Ranking& ranking, const PrecisionQuery& query,
                      const PrecisionTables& tables, int threads);

}  // namespace boxeval
