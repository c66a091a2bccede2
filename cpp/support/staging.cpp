#include "support/staging.hpp"

#include <algorithm>
#include <cmath>

namespace boxeval {

void fetch_following(const Columns& columns, const Rows& rows) {
    if (rows.listed || !columns.coordinates.values.data) return;
    constexpr std::size_t cache_line = 64, most_rows = 256;
    const std::size_t row_bytes = columns.coordinates.values.single ? 16 : 32;
    const std::size_t first = rows.first + rows.count;
    const std::size_t end = std::min(columns.size, first + std::min(rows.count, most_rows));
    const auto* bytes = static_cast<const char*>(columns.coordinates.values.data);
    for (std::size_t at = first * row_bytes; at < end * row_bytes; at += cache_line)
        __builtin_prefetch(bytes + at, 0, 2);
}

void Stage::reserve(std::size_t count) {
    if (count + lane_padding <= capacity_) return;
    // An odd number of cache lines, so that the fields do not compete for the same cache sets.
    capacity_ = 8 * ((std::max(count, capacity_ * 3 / 2) / 8 + 2) | 1);
    reals_.assign(6 * capacity_, 0.0);
    integers_.assign(2 * capacity_, 0);
}

const Lanes& Stage::load(const Coordinates& coordinates, const Rows& rows) {
    reserve(rows.count);
    const auto field = [this](std::size_t number) { return reals_.data() + number * capacity_; };
    lanes_ = {field(0), field(1), field(2), field(3),  field(4),
              nullptr,  nullptr,  nullptr,  rows.count};
    if (coordinates.values.data) kernels().stage_boxes(coordinates, rows, lanes_);
    return lanes_;
}

const Lanes& Stage::load(const Columns& columns, const Rows& rows) {
    load(columns.coordinates, rows);
    if (columns.score.data) {
        lanes_.score = reals_.data() + 5 * capacity_;
        kernels().stage_scores(columns.score, rows, lanes_.score);
    }
    if (columns.label) {
        lanes_.label = integers_.data();
        if (rows.listed) {
            for (std::size_t i = 0; i < rows.count; ++i)
                integers_[i] = columns.label[rows.listed[i]];
        } else {
            std::copy_n(columns.label + rows.first, rows.count, lanes_.label);
        }
    }
    if (columns.filtered != nullptr) {
        const double nowhere = -std::numeric_limits<double>::infinity();
        const auto* flags = reinterpret_cast<const unsigned char*>(columns.filtered);
        double* __restrict x_max = lanes_.x_max;
        const auto filter_where = [&, count = rows.count](auto is_flagged) {
            for (std::size_t i = 0; i < count; ++i) x_max[i] = is_flagged(i) ? nowhere : x_max[i];
        };
        // Two separate loops, so that the compiler can vectorize the common one.
        if (rows.listed) {
            filter_where(
                [=, listed = rows.listed](std::size_t i) { return flags[listed[i]] != 0; });
        } else {
            filter_where([next = flags + rows.first](std::size_t i) { return next[i] != 0; });
        }
    }
    return lanes_;
}

void Stage::mark_crowds(const Columns& columns, const Rows& rows) {
    if (!columns.crowd) return;
    lanes_.crowd = integers_.data() + capacity_;
    for (std::size_t i = 0; i < rows.count; ++i) {
        lanes_.crowd[i] = -std::int64_t{is_set(columns.crowd, row_at(rows, i))};
    }
}

void Stage::add_angles() {
    lanes_.score = reals_.data() + 5 * capacity_;
    for (std::size_t i = 0; i < lanes_.size; ++i) {
        lanes_.score[i] =
            std::atan2(lanes_.x_max[i] - lanes_.x_min[i], lanes_.y_max[i] - lanes_.y_min[i]);
    }
}

}  // namespace boxeval
