// Inner loops of the solvers, and of ordering a frame by score.
#include "kernels/simd.hpp"

namespace boxeval::BOXEVAL_ISA {
namespace {

template <bool first>
NearestColumn relax_as(const PathSearch search, const double* costs, double reached,
                       double row_dual) {
    Doubles invalid{};
    const auto relax = [&](std::size_t j, Doubles cost) {
        if constexpr (first) invalid = search.sign * cost > -infinity ? invalid : splat(1.0);
        const Doubles through =
            ((reached + search.sign * cost) - row_dual) - load(search.open_dual + j);
        const Doubles distance = min(through, first ? splat(infinity) : load(search.distance + j));
        store(search.distance + j, distance);
        return distance;
    };
    Doubles nearest = splat(infinity);
    double* minima = search.block_minima;
    std::size_t j = 0;
    for (; j + search_block <= search.columns; j += search_block, minima += width) {
        // Two running minima, so that a step need not wait for the previous one.
        Doubles own = splat(infinity), also = own;
        for (std::size_t k = j; k < j + search_block; k += 2 * width) {
            own = min(own, relax(k, load(costs + k)));
            also = min(also, relax(k + width, load(costs + k + width)));
        }
        store(minima, own = min(own, also));
        nearest = min(nearest, own);
    }
    Doubles rest = splat(infinity);
    for (; j + width <= search.columns; j += width) rest = min(rest, relax(j, load(costs + j)));
    if (j < search.columns) rest = min(rest, relax(j, load_first(costs + j, search.columns - j)));
    store(minima, rest);
    if (first && bits_at_least(invalid, splat(1.0)) != 0) return {__builtin_nan(""), 0};
    nearest = lowest(min(nearest, rest));

    Doubles priority = splat(-infinity);
    minima = search.block_minima;
    for (j = 0; j < search.columns; j += search_block, minima += width) {
        if (bits_at_least(nearest, load(minima)) == 0) continue;
        const std::size_t end =
            j + search_block < search.columns ? j + search_block : search.columns;
        Doubles own = splat(-infinity);
        for (std::size_t k = j; k < end; k += width) {
            const Integers is_nearest = load(search.distance + k) == nearest;
            own = max(own, is_nearest ? load(search.priority + k) : splat(-infinity));
        }
        priority = max(priority, own);
    }
    return {nearest[0], highest(priority)[0]};
}

NearestColumn relax_row(const PathSearch& search, const double* costs, double reached,
                        double row_dual, bool first) {
    return (first ? relax_as<true> : relax_as<false>)(search, costs, reached, row_dual);
}

void heaviest_edges(const std::uint32_t* starts, const double* weights, std::size_t rows,
                    std::uint32_t* heaviest) {
    // Most rows fit one step, so the loop's exit is predictable.
    constexpr std::size_t vectors = width == 8 ? 2 : 8 / width, step = vectors * width;
    for (std::size_t row = 0; row < rows; ++row) {
        std::size_t edge = starts[row], best = edge;
        const std::size_t end = starts[row + 1];
        double best_weight = 0;
        do {
            Doubles values[vectors], most{};
            for (std::size_t k = 0; k < vectors; ++k) {
                const Integers used =
                    lane_numbers() + std::int64_t(edge + k * width) < std::int64_t(end);
                values[k] = used ? load(weights + edge + k * width) : Doubles{};
                most = max(most, values[k]);
            }
            most = highest(most);
            unsigned bits = 0;
            for (std::size_t k = 0; k < vectors; ++k)
                bits |= bits_at_least(values[k], most) << k * width;
            best = most[0] > best_weight ? edge + __builtin_ctz(bits) : best;
            best_weight = most[0] > best_weight ? most[0] : best_weight;
            edge += step;
        } while (edge < end);
        heaviest[row] = static_cast<std::uint32_t>(best);
    }
}

// Quadratic, but without branches, so it is faster than sorting at typical frame sizes.
template <bool labelled>
void ranks_as(const double* score, const std::int64_t* label, std::size_t count,
              std::int64_t* rank) {
    for (std::size_t i = 0; i < count; i += width) {
        const Doubles own = load(score + i);
        const Integers own_label = labelled ? load(label + i) : Integers{};
        const Integers position = lane_numbers() + std::int64_t(i);
        const std::size_t own_end = i + width < count ? i + width : count;
        Integers ahead{};
        const auto add = [&](std::size_t j, Integers is_ahead) {
            if constexpr (labelled) is_ahead &= own_label == label[j];
            ahead -= is_ahead;
        };
        for (std::size_t j = 0; j < i; ++j) add(j, score[j] >= own);
        for (std::size_t j = i; j < own_end; ++j) {
            add(j, (score[j] > own) | ((score[j] == own) & (std::int64_t(j) < position)));
        }
        for (std::size_t j = own_end; j < count; ++j) add(j, score[j] > own);
        store(rank + i, ahead);
    }
}

void count_ranks(const double* score, const std::int64_t* label, std::size_t count,
                 std::int64_t* rank) {
    (label ? ranks_as<true> : ranks_as<false>)(score, label, count, rank);
}

}  // namespace

void add_searches(Kernels& table) {
    table.relax_row = relax_row;
    table.heaviest_edges = heaviest_edges;
    table.count_ranks = count_ranks;
}

}  // namespace boxeval::BOXEVAL_ISA
