// The one-to-one matching of largest total weight, which all tracking metrics use.
#pragma once

#include <bit>

#include "matching/sparse_solver.hpp"
#include "support/parallel.hpp"

namespace boxeval {

// Row r has the edges [starts[r], starts[r + 1]), each of which leads to a column. Loops go over
// all edges at once, by `row`, because the end of each row's few edges would be mispredicted.
struct Graph {
    std::size_t rows, columns;
    const std::uint32_t* starts;
    const Row* row;
    const Row* column;

    std::uint32_t begin() const { return starts[0]; }
    std::uint32_t end() const { return starts[rows]; }
};

class BestMatching {
  public:
    static constexpr std::uint32_t unmatched = UINT32_MAX;

    // Returns each row's edge. An edge with weigh(edge) = 0 is never taken.
    template <class Weigh>
    const std::uint32_t* solve(const Graph& graph, Weigh weigh) {
        std::uint32_t* chosen = at_least(chosen_, graph.rows);
        std::fill_n(chosen, graph.rows, unmatched);
        // The bits of weights order them too, and the compiler selects among integers without a
        // branch.
        std::int64_t heaviest = 0;
        Row row = -1;
        for (std::uint32_t edge = graph.begin(), end = graph.end(), best = 0; edge < end; ++edge) {
            const std::int64_t same_row = -std::int64_t(graph.row[edge] == row);
            const auto weight = std::bit_cast<std::int64_t>(double(weigh(edge)));
            row = graph.row[edge], heaviest &= same_row, best |= ~std::uint32_t(same_row);
            best ^= (best ^ edge) & -std::uint32_t(weight > heaviest);
            heaviest = std::max(heaviest, weight);
            chosen[row] = best;
        }
        Row* wanted = at_least(wanted_, graph.columns);
        std::fill_n(wanted, graph.columns, 0);
        bool clashes = false;
        for (std::size_t k = 0; k < graph.rows; ++k) {
            if (chosen[k] != unmatched) clashes |= ++wanted[graph.column[chosen[k]]] > 1;
        }
        if (clashes) settle(graph, weigh);
        return chosen;
    }

  private:
    template <class Weigh>
    void settle(const Graph& graph, Weigh weigh) {
        edges_.assign(graph.starts, graph.column, graph.rows, weigh);
        solver_.reset(graph.rows, graph.columns);
        const std::uint32_t first = graph.starts[0];
        for (std::size_t row = 0; row < graph.rows; ++row) {
            if (row % 256 == 255) checkpoint();
            if (chosen_[row] == unmatched) continue;
            if (solver_.take_if_free(edges_, Row(row), chosen_[row] - first)) continue;
            solver_.add_row(edges_, Row(row), [&](const SparseSolver::Change& change) {
                chosen_[change.row] = edge_to(graph, change.row, solver_.column_of(change.row));
            });
            if (solver_.column_of(row) < 0) chosen_[row] = unmatched;
        }
    }

    static std::uint32_t edge_to(const Graph& graph, Row row, Row column) {
        if (column < 0) return unmatched;
        return std::uint32_t(std::find(graph.column + graph.starts[row],
                                       graph.column + graph.starts[row + 1], column) -
                             graph.column);
    }

    Buffer<std::uint32_t> chosen_;
    Buffer<Row> wanted_;
    Overlaps edges_;
    SparseSolver solver_;
};

}  // namespace boxeval
