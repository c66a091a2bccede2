#include "matching/dense_solver.hpp"

#include <algorithm>
#include <limits>

#include "support/errors.hpp"
#include "support/parallel.hpp"

namespace boxeval {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

void transpose(const double* from, std::size_t rows, std::size_t columns, double* to) {
    constexpr std::size_t chunk_rows = 16;
    for (std::size_t first = 0; first < rows; first += chunk_rows) {
        const std::size_t last = std::min(first + chunk_rows, rows);
        for (std::size_t j = 0; j < columns; ++j) {
            for (std::size_t i = first; i < last; ++i) to[j * rows + i] = from[i * columns + j];
        }
    }
}

}  // namespace

// Ties are broken as in SciPy, so that callers can swap the two solvers. Open columns wait in a
// list that starts in reverse order. When a column is closed, the last one in the list fills its
// gap. Among equally near columns, the last unassigned one in the list wins, or the first if all
// are assigned. `priority_` encodes this order.
inline void DenseSolver::put(Row column, Row index) {
    waiting_[index] = column;
    priority_[column] = row_of_[column] < 0 ? index + 1 : -index;
}

void DenseSolver::reset(std::size_t rows, std::size_t columns) {
    const std::size_t padded = columns + lane_padding;
    std::fill_n(at_least(u_, rows), rows, 0.0);
    std::fill_n(at_least(v_, columns), columns, 0.0);
    std::fill_n(at_least(open_v_, padded), columns, 0.0);
    std::fill_n(open_v_.data() + columns, lane_padding, -infinity);
    std::fill_n(at_least(priority_, padded) + columns, lane_padding, -infinity);
    std::fill_n(at_least(column_of_, rows), rows, -1);
    std::fill_n(at_least(row_of_, columns), columns, -1);
    at_least(distance_, padded);
    at_least(block_minima_, (columns / search_block + 1) * lane_padding);
    at_least(waiting_, columns);
    at_least(closed_, rows);
    for (std::size_t j = 0; j < columns; ++j) put(Row(j), Row(columns - 1 - j));
}

// A column's predecessor is the first row that gave it its distance. Finding that again for the few
// columns on the path is cheaper than recording it for all.
void DenseSolver::flip_path(const double* costs, const PathSearch& search, Row start, Row steps) {
    while (steps >= 0) {
        const Closed& end = closed_[steps];
        Row step = -1, row = start;
        for (double reached = 0; step + 1 < steps;) {
            const double cost = search.sign * costs[row * search.columns + end.column];
            if (((reached + cost) - u_[row]) - v_[end.column] == end.distance) break;
            row = closed_[++step].row;
            reached = closed_[step].distance;
        }
        row_of_[end.column] = row;
        column_of_[row] = end.column;
        steps = step;
    }
}

bool DenseSolver::augment(const double* costs, const PathSearch& search, Row start) {
    const auto relax_row = kernels().relax_row;
    const Row last_index = Row(search.columns) - 1;
    Row closed = 0, sink = -1;
    double reached = 0;
    for (Row row = start; row >= 0; row = row_of_[sink]) {
        const NearestColumn nearest =
            relax_row(search, costs + row * search.columns, reached, u_[row], closed == 0);
        reached = nearest.distance;
        if (!(reached < infinity)) return false;
        const Row index = Row(nearest.priority > 0 ? nearest.priority - 1 : -nearest.priority);
        sink = waiting_[index];
        closed_[closed] = {sink, index, row_of_[sink], reached};
        if (nearest.priority > 0) break;
        put(waiting_[last_index - closed++], index);
        open_v_[sink] = -infinity;
        distance_[sink] = infinity;
    }

    flip_path(costs, search, start, closed);
    u_[start] += reached;
    for (Row k = 0; k < closed; ++k) {
        const Row column = closed_[k].column;
        u_[closed_[k].row] += reached - closed_[k].distance;
        open_v_[column] = v_[column] -= reached - closed_[k].distance;
    }
    const auto put_back = [&](Row column) { put(column, last_index - column); };
    for (Row k = 0; k < closed; ++k) {
        put_back(closed_[k].column);
        put_back(last_index - closed_[k].index);
        put_back(k);
    }
    put_back(sink);
    return true;
}

void DenseSolver::solve(const double* costs, std::size_t rows, std::size_t columns, bool maximize) {
    transposed_ = rows > columns;
    if (transposed_) {
        transpose(costs, rows, columns, at_least(transpose_, rows * columns));
        costs = transpose_.data();
        std::swap(rows, columns);
    }
    reset(rows, columns);
    const double sign = maximize ? -1 : 1;
    const PathSearch search{
        columns, sign, open_v_.data(), priority_.data(), distance_.data(), block_minima_.data()};
    for (std::size_t row = 0; row < rows; ++row) {
        if (columns > 512) checkpoint();
        if (augment(costs, search, Row(row))) continue;
        const auto is_valid = [sign](double cost) { return sign * cost > -infinity; };
        throw InputError(std::all_of(costs, costs + rows * columns, is_valid)
                             ? "cost matrix is infeasible"
                             : "matrix contains invalid numeric entries");
    }
}

}  // namespace boxeval
