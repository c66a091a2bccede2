// Inner loops of the solvers, and of ordering a frame by score.
#include "kernels/simd.hpp"

namespace boxeval::BOXEVAL_ISA {
namespace {

template <bool first>
NearestColumn relax_as(const PathSearch search, const double* costs, std::int64_t row,
                       double reached, double row_dual) {
    Doubles invalid{};
    const auto relax = [&](std::size_t j, Doubles cost) {
        if constexpr (first) invalid = search.sign * cost > -infinity ? invalid : splat(1.0);
        const Doubles through =
            ((reached + search.sign * cost) - row_dual) - load(search.open_dual + j);
        const Doubles known = first ? splat(infinity) : load(search.distance + j);
        const Doubles distance = min(through, known);
        store(search.previous_row + j,
              first ? splat(row) : (through < known ? splat(row) : load(search.previous_row + j)));
        store(search.distance + j, distance);
        return distance;
    };
    // Two running minima (and maxima below), so that a step need not wait for the previous one.
    Doubles nearest = splat(infinity), also_nearest = nearest;
    std::size_t j = 0;
    for (; j + 2 * width <= search.columns; j += 2 * width) {
        nearest = min(nearest, relax(j, load(costs + j)));
        also_nearest = min(also_nearest, relax(j + width, load(costs + j + width)));
    }
    for (; j < search.columns; j += width) {
        const std::size_t left = search.columns - j;
        nearest = min(nearest, relax(j, load_first(costs + j, left < width ? left : width)));
    }
    if (first && bits_at_least(invalid, splat(1.0)) != 0) return {__builtin_nan(""), 0};
    nearest = lowest(min(nearest, also_nearest));

    const auto priority_at = [&](std::size_t k) {
        return load(search.distance + k) == nearest ? load(search.priority + k) : splat(-infinity);
    };
    Doubles priority = splat(-infinity), also_priority = priority;
    for (j = 0; j + width < search.columns; j += 2 * width) {
        priority = max(priority, priority_at(j));
        also_priority = max(also_priority, priority_at(j + width));
    }
    if (j < search.columns) priority = max(priority, priority_at(j));
    return {nearest[0], highest(max(priority, also_priority))[0]};
}

NearestColumn relax_row(const PathSearch& search, const double* costs, std::int64_t row,
                        double reached, double row_dual, bool first) {
    return (first ? relax_as<true> : relax_as<false>)(search, costs, row, reached, row_dual);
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
