// Matches a whole data set under one rule.
#pragma once

#include "core/driver.hpp"
#include "core/rules.hpp"

namespace boxeval {

// A prediction's partner is its annotation's row, or one of these.
constexpr Row false_positive = -1, excused_prediction = -2, dropped_prediction = -3;

// IoUs are added in fixed point, so that the sum does not depend on the order of its terms.
struct IouSum {
    static constexpr int fraction_bits = 60;
    std::uint64_t high = 0, low = 0;  // The sum is (high * 2^32 + low) / 2^fraction_bits.

    void add(double iou) {
        constexpr auto scale = double(std::uint64_t{1} << fraction_bits);
        const auto fixed =
            static_cast<std::uint64_t>(static_cast<std::int64_t>(std::min(4.0, iou) * scale));
        high += fixed >> 32;
        low += fixed & 0xffffffff;
    }
};

struct Totals {
    std::size_t tp = 0, fp = 0, fn = 0;
    IouSum iou;
};

// Writes each prediction's partner.
Totals match_frames(const DataSet& data, const Rule& rule, Row* partner);

// Adds one to `counts[group[row]]` for each row that `counts_row` accepts.
template <class Predicate>
void tally(std::span<const Row> group, std::span<std::int64_t> counts, Predicate counts_row) {
    for (std::size_t row = 0; row < group.size(); ++row) {
        const auto place = std::size_t(group[row]);
        if (place < counts.size()) counts[place] += counts_row(row);
    }
}

// Writes each prediction's IoU with its partner, or 0.
void partner_ious(const Columns& annotations, const Columns& predictions, const Row* partner,
                  double* ious, int threads);

}  // namespace boxeval
