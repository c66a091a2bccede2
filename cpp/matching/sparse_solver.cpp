#include "matching/sparse_solver.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace boxeval {
namespace {
constexpr double infinity = std::numeric_limits<double>::infinity();
}

void SparseSolver::reset(std::size_t rows, std::size_t columns) {
    std::fill_n(at_least(columns_, columns), columns, Column{0, -1});
    std::fill_n(at_least(pairs_, rows), rows, Pair{-1, 0});
    if (distance_.size() >= columns) return;
    distance_.resize(columns, infinity);
    reached_by_.resize(columns);
    frontier_.resize(columns + 1);
    closed_.resize(columns);
}

SparseSolver::Step SparseSolver::search(const Overlaps& edges, Row row, double gain) {
    Step last{row, -1, 0};
    double shortest = gain;
    double given_up = gain;  // The path's length if `row` ends up unmatched.
    std::size_t open = 0, closed = 0;
    while (true) {
        for (std::size_t edge = edges.begin(row); edge < edges.end(row); ++edge) {
            const Row column = edges.column(edge);
            const double distance = given_up - (edges.weight(edge) - columns_[column].price);
            if (!(distance < std::min(shortest, distance_[column]))) continue;
            const Step step{row, column, edges.weight(edge)};
            if (columns_[column].row < 0) {
                shortest = distance;
                last = step;
                continue;
            }
            frontier_[open] = column;
            open += distance_[column] == infinity;
            distance_[column] = distance;
            reached_by_[column] = step;
        }

        std::size_t nearest = open;
        double reached = shortest;
        for (std::size_t k = 0; k < open; ++k) {
            nearest = distance_[frontier_[k]] < reached ? k : nearest;
            reached = std::min(reached, distance_[frontier_[k]]);
        }
        if (nearest == open) break;
        const Row column = frontier_[nearest];
        frontier_[nearest] = frontier_[--open];
        closed_[closed++] = {column, reached};
        distance_[column] = -infinity;  // Rounding must not reopen it.
        if (open > 64 || closed % 64 == 0) checkpoint();

        row = columns_[column].row;
        given_up = reached + (pairs_[row].weight - columns_[column].price);
        if (given_up < shortest) {
            shortest = given_up;
            last = {row, -1, 0};
        }
    }
    for (std::size_t k = 0; k < open; ++k) distance_[frontier_[k]] = infinity;
    for (std::size_t k = 0; k < closed; ++k) {
        columns_[closed_[k].column].price += shortest - closed_[k].distance;
        distance_[closed_[k].column] = infinity;
    }
    return last;
}

}  // namespace boxeval
