// The matching of largest total weight in a sparse graph, where boxes may stay unmatched.
//
// Rows are added one at a time, each by one shortest augmenting path (the method that
// dense_solver.hpp cites), and the matching is optimal after every step. That is what makes exact
// curves possible. Staying unmatched acts as a column of weight 0 that is private to each row, so
// a search never goes further than the new row has to gain, and stays within its neighbourhood.
#pragma once

#include "matching/overlaps.hpp"

namespace boxeval {

class SparseSolver {
  public:
    // A row whose match changed. A weight of 0 means unmatched.
    struct Change {
        Row row;
        double before, after;
    };

    void reset(std::size_t rows, std::size_t columns);

    // Calls report(change) for the new row, if it is matched, and for each row that it displaces.
    template <class Report>
    void add_row(const Overlaps& edges, Row row, Report report) {
        double best_gain = 0, best_free_gain = 0;
        std::size_t best_free = 0;
        for (std::size_t edge = edges.begin(row); edge < edges.end(row); ++edge) {
            const Column& column = columns_[edges.column(edge)];
            const double gain = edges.weight(edge) - column.price;
            const double free_gain = gain * double(column.row < 0);
            best_gain = std::max(best_gain, gain);
            best_free = free_gain > best_free_gain ? edge : best_free;
            best_free_gain = std::max(best_free_gain, free_gain);
        }
        if (best_gain == 0) return;
        Step step{row, 0, 0};
        if (best_free_gain == best_gain) {
            step = {row, edges.column(best_free), edges.weight(best_free)};
        } else {
            step = search(edges, row, best_gain);
        }
        while (true) {
            const Pair before = pairs_[step.row];
            pairs_[step.row] = {step.column, step.weight};
            if (step.column >= 0) columns_[step.column].row = step.row;
            report(Change{step.row, before.weight, step.weight});
            if (step.row == row) return;
            step = reached_by_[before.column];
        }
    }

    // A shortcut for `add_row`. Returns false and changes nothing if the row's heaviest edge leads
    // to a column that is taken.
    bool take_if_free(const Overlaps& edges, Row row, std::size_t heaviest) {
        if (heaviest == edges.end(row)) return true;
        Column& column = columns_[edges.column(heaviest)];
        if (column.row >= 0) return false;
        column.row = row;
        pairs_[row] = {edges.column(heaviest), edges.weight(heaviest)};
        return true;
    }

    // These return -1 and 0 for an unmatched row.
    Row column_of(std::size_t row) const { return pairs_[row].column; }
    double weight_of(std::size_t row) const { return pairs_[row].weight; }

  private:
    struct Column {
        double price;
        Row row;
    };
    struct Pair {
        Row column;
        double weight;
    };
    // Matches a row to a column. Column -1 leaves the row unmatched.
    struct Step {
        Row row, column;
        double weight;
    };
    struct Closed {
        Row column;
        double distance;
    };

    // Updates the prices, and returns the last step of the best path.
    Step search(const Overlaps& edges, Row row, double gain);

    Buffer<Column> columns_;
    Buffer<Pair> pairs_;
    Buffer<double> distance_;  // Infinite between searches.
    Buffer<Step> reached_by_;
    Buffer<Row> frontier_;
    Buffer<Closed> closed_;
};

}  // namespace boxeval
