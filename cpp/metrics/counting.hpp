// Matches a whole data set under one rule.
#pragma once

#include "matching/driver.hpp"
#include "matching/rules.hpp"
#include "metrics/curves.hpp"

namespace boxeval {

// A prediction's `matched_annotation` is an annotation's row, or one of these codes.
constexpr Row false_positive = -1, ignored_prediction = -2, filtered_prediction = -3;

struct Totals {
    std::size_t tp = 0, fp = 0, fn = 0;
    IouSum iou;
};

// Writes each prediction's matched annotation and, unless `steps` is null, its step on the curve.
Totals match_frames(const DataSet& data, const Rule& rule, Row* matched_annotation, Step* steps);

// Adds one to `counts[group[row]]` for each row that `counts_row` accepts.
template <class Predicate>
void count_by_group(std::span<const Row> group, std::span<std::int64_t> counts,
                    Predicate counts_row) {
    for (std::size_t row = 0; row < group.size(); ++row) {
        const auto index = std::size_t(group[row]);
        if (index < counts.size()) counts[index] += counts_row(row);
    }
}

// Writes each prediction's IoU with its matched annotation, or 0 if it has none.
void matched_ious(const Columns& annotations, const Columns& predictions,
                  const Row* matched_annotation, double* ious, int threads);

}  // namespace boxeval
