#include "matching/overlaps.hpp"

#include <string>

#include "support/errors.hpp"
#include "support/parallel.hpp"
#include "support/staging.hpp"

namespace boxeval {
namespace {

void check_size(std::size_t pairs) {
    if (pairs <= most_overlapping_pairs) return;
    throw InputError("more than " + std::to_string(most_overlapping_pairs / 1'000'000) +
                     " million pairs of boxes overlap, which is the limit for one frame; if these "
                     "boxes come from several images, give each its `frame`");
}

}  // namespace

void Overlaps::make_room(std::size_t edges) {
    at_least(columns_, edges + lane_padding);
    at_least(weights_, edges + 2 * lane_padding);
}

bool Overlaps::plan(const Lanes& rows, const Lanes& columns, double floor) {
    const std::size_t pairs = rows.size * columns.size;
    use_index_ = false;
    candidates_ = 0;
    if (!is_large_frame(rows.size, columns.size)) return false;
    candidates_ = index_.search(rows, columns, floor, most_overlapping_pairs);
    check_size(candidates_);
    use_index_ = 4 * candidates_ < pairs;
    return !use_index_ && pairs <= most_overlapping_pairs;
}

void Overlaps::collect(const Lanes& rows, const Lanes& columns, double floor) {
    at_least(starts_, rows.size + 1)[0] = 0;
    use_index_ ? try_candidates(rows, columns, floor) : try_all(rows, columns, floor);
}

void Overlaps::try_all(const Lanes& rows, const Lanes& columns, double floor) {
    constexpr std::size_t step_pairs = 65536;
    const std::size_t step =
        rows.size * columns.size <= step_pairs ? rows.size : step_pairs / columns.size + 1;
    if (candidates_ > 0) make_room(candidates_ + step * columns.size);
    for (std::size_t row = 0; row < rows.size; row += step) {
        if (row > 0) checkpoint();
        check_size(starts_[row]);
        const Lanes some = slice(rows, row, std::min(row + step, rows.size));
        make_room(starts_[row] + some.size * columns.size);
        kernels().overlap_edges(some, columns, floor,
                                {&starts_[row], columns_.data(), weights_.data()});
    }
}

void Overlaps::try_candidates(const Lanes& rows, const Lanes& columns, double floor) {
    make_room(candidates_);
    Row* row = at_least(rows_, candidates_ + lane_padding);
    Row* column = columns_.data();
    double* weight = weights_.data();
    index_.list_pairs(row, column);
    kernels().weigh_pairs(rows, columns, row, column, candidates_, weight);

    std::uint32_t* ends = starts_.data() + 1;
    std::fill_n(ends, rows.size, 0);
    std::uint32_t kept = 0;
    for (std::size_t i = 0; i < candidates_; ++i) {
        const double value = weight[i];
        column[kept] = column[i];
        weight[kept] = value;
        kept += value >= floor;
        ends[row[i]] = kept;
    }
    for (std::size_t i = 0, end = 0; i < rows.size; ++i)
        ends[i] = end = std::max<std::size_t>(end, ends[i]);
}

const std::uint32_t* Overlaps::heaviest(std::size_t rows) {
    kernels().heaviest_edges(starts_.data(), weights_.data(), rows, at_least(heaviest_, rows));
    return heaviest_.data();
}

void Overlaps::assign(const double* matrix, std::size_t rows, std::size_t columns, double floor) {
    check_size(rows * columns);
    make_room(rows * columns);
    at_least(starts_, rows + 1)[0] = 0;
    std::uint32_t kept = 0;
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < columns; ++column) {
            columns_[kept] = Row(column);
            weights_[kept] = matrix[row * columns + column];
            kept += weights_[kept] >= floor;
        }
        starts_[row + 1] = kept;
    }
}

}  // namespace boxeval
