#include "matching/box_index.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <tuple>

#include "support/parallel.hpp"

namespace boxeval {
namespace {

bool has_area(const Lanes& boxes, std::size_t i) {
    return (boxes.x_max[i] > boxes.x_min[i]) & (boxes.y_max[i] > boxes.y_min[i]);
}

std::size_t label_bin(std::int64_t label) {
    return (std::uint64_t(label) * 0x9e3779b97f4a7c15) >> 58;
}

}  // namespace

std::size_t BoxIndex::Axis::bin(double position) const {
    const double scaled = (position - origin) * scale;
    return static_cast<int>(std::min(std::max(0.0, scaled), bins - 1.0));  // NaN becomes 0.
}

void BoxIndex::fill_tile(const Lanes& columns, const Bounds& bounds, std::size_t begin,
                         std::size_t end) {
    Tile& tile = tiles_[begin / tile_size];
    const auto fill = [&](Axis& axis, const double* lows, const double* highs, double low,
                          double high) {
        axis = {low, std::min(bins / (high - low), std::numeric_limits<double>::max()), {}, {}};
        for (std::size_t i = 0; i < end - begin; ++i) {
            const Row box = members_[begin + i];
            axis.started[axis.bin(lows[box])][i / 64] |= std::uint64_t{1} << i % 64;
            axis.unended[axis.bin(highs[box])][i / 64] |= std::uint64_t{1} << i % 64;
        }
        Bits started{}, unended{};
        for (std::size_t bin = 0; bin < bins; ++bin) {
            for (std::size_t word = 0; word < tile_words; ++word) {
                started[word] |= axis.started[bin][word];
                unended[word] |= axis.unended[bins - 1 - bin][word];
            }
            axis.started[bin] = started;
            axis.unended[bins - 1 - bin] = unended;
        }
    };
    fill(tile.x, columns.x_min, columns.x_max, bounds.x_min, bounds.x_max);
    fill(tile.y, columns.y_min, columns.y_max, bounds.y_min, bounds.y_max);
    if (!columns.label) return;
    tile.by_label = {};
    for (std::size_t i = 0; i < end - begin; ++i) {
        tile.by_label[label_bin(columns.label[members_[begin + i]])][i / 64] |= std::uint64_t{1}
                                                                                << i % 64;
    }
}

void BoxIndex::build(const Lanes& columns, std::size_t begin, std::size_t end) {
    constexpr double far = std::numeric_limits<double>::infinity();
    Bounds bounds{far, far, -far, -far};
    for (std::size_t i = begin; i < end; ++i) {
        const Row box = members_[i];
        bounds = {
            std::min(bounds.x_min, columns.x_min[box]), std::min(bounds.y_min, columns.y_min[box]),
            std::max(bounds.x_max, columns.x_max[box]), std::max(bounds.y_max, columns.y_max[box])};
    }
    const std::size_t node = nodes_.size(), tiles = (end - begin + tile_size - 1) / tile_size;
    nodes_.push_back({bounds, begin / tile_size, 0});
    Row* members = members_.data();
    if (tiles == 1) {
        // Sorted, so that ties do not depend on how the standard library partitions.
        if (node > 0) std::sort(members + begin, members + end);
        return fill_tile(columns, bounds, begin, end);
    }
    if (tiles > 64) checkpoint();
    const bool wide = bounds.x_max - bounds.x_min >= bounds.y_max - bounds.y_min;
    const double* position = wide ? columns.x_min : columns.y_min;
    const std::size_t middle = begin + tiles / 2 * tile_size;
    std::nth_element(members + begin, members + middle, members + end, [position](Row a, Row b) {
        return std::tie(position[a], a) < std::tie(position[b], b);
    });
    build(columns, begin, middle);
    nodes_[node].right = nodes_.size();
    build(columns, middle, end);
}

inline void BoxIndex::probe(std::size_t number, const Bounds& query, const Lanes& rows,
                            std::size_t row) {
    const Tile& tile = tiles_[number];
    const Bits& left = tile.x.started[tile.x.bin(query.x_max)];
    const Bits& right = tile.x.unended[tile.x.bin(query.x_min)];
    const Bits& top = tile.y.started[tile.y.bin(query.y_max)];
    const Bits& bottom = tile.y.unended[tile.y.bin(query.y_min)];
    const Bits& alike = rows.label ? tile.by_label[label_bin(rows.label[row])] : left;
    Hit hit{{}, Row(row), Row(number * tile_size)};
    std::size_t found = 0;
    for (std::size_t word = 0; word < tile_words; ++word) {
        hit.bits[word] = left[word] & right[word] & top[word] & bottom[word] & alike[word];
        found += std::popcount(hit.bits[word]);
    }
    hits_[hit_count_] = hit;
    hit_count_ += found > 0;
    pair_count_ += found;
}

void BoxIndex::descend(std::size_t number, const Bounds& query, const Lanes& rows,
                       std::size_t row) {
    const Node& node = nodes_[number];
    if (!(node.bounds.x_min <= query.x_max && node.bounds.x_max >= query.x_min &&
          node.bounds.y_min <= query.y_max && node.bounds.y_max >= query.y_min)) {
        return;
    }
    if (node.right == 0) return probe(node.first_tile, query, rows, row);
    descend(number + 1, query, rows, row);
    descend(node.right, query, rows, row);
}

std::size_t BoxIndex::search(const Lanes& rows, const Lanes& columns, double floor,
                             std::size_t limit) {
    hit_count_ = pair_count_ = 0;
    std::size_t members = 0;
    at_least(members_, columns.size);
    for (std::size_t i = 0; i < columns.size; ++i) {
        members_[members] = Row(i);
        members += has_area(columns, i);
    }
    if (members == 0) return 0;
    const std::size_t tiles = (members + tile_size - 1) / tile_size;
    at_least(tiles_, tiles);
    nodes_.clear();
    build(columns, 0, members);

    // To reach `floor`, a pair must share that fraction of the row's width and height, so the query
    // can shrink by that much. The factor 0.9 allows for areas given as width times height.
    const double inset = floor > 1e-3 ? 0.9 * floor : 0;
    for (std::size_t row = 0; row < rows.size && pair_count_ <= limit; ++row) {
        if (!has_area(rows, row)) continue;
        const double dx = inset * (rows.x_max[row] - rows.x_min[row]);
        const double dy = inset * (rows.y_max[row] - rows.y_min[row]);
        const Bounds query{rows.x_min[row] + dx, rows.y_min[row] + dy, rows.x_max[row] - dx,
                           rows.y_max[row] - dy};
        if (hits_.size() < hit_count_ + tiles) hits_.resize(2 * (hit_count_ + tiles));
        if (tiles == 1) {
            probe(0, query, rows, row);
        } else {
            if (row % 1024 == 1023) checkpoint();
            descend(0, query, rows, row);
        }
    }
    return pair_count_;
}

void BoxIndex::list_pairs(Row* row, Row* column) const {
    // Most words have few bits set. Always writing this many avoids a mispredicted loop exit.
    constexpr int usual = 4;
    std::size_t count = 0;
    for (std::size_t i = 0; i < hit_count_; ++i) {
        const Hit hit = hits_[i];
        const std::size_t first = count;
        for (std::size_t word = 0; word < tile_words; ++word) {
            std::uint64_t bits = hit.bits[word];
            const Row base = hit.first_member + Row(64 * word);
            Row* next = column + count;
            count += std::popcount(bits);
            do {
                for (int k = 0; k < usual; ++k, bits &= bits - 1) {
                    *next++ = base + std::countr_zero(bits | std::uint64_t{1} << 63);
                }
            } while (bits != 0);
        }
        for (std::size_t k = first; k < count; k += lane_padding)
            std::fill_n(row + k, lane_padding, hit.row);
    }
    for (std::size_t k = 0; k < count; ++k) column[k] = members_[column[k]];
    std::fill_n(row + count, lane_padding, 0);
    std::fill_n(column + count, lane_padding, 0);
}

}  // namespace boxeval
