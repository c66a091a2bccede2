// The rectangular assignment problem, by shortest augmenting paths: D. F. Crouse, "On implementing
// 2D rectangular assignment algorithms", IEEE Trans. Aerospace and Electronic Systems 52(4), 2016.
// `u` and `v` are the paper's duals.
#pragma once

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"

namespace boxeval {

class DenseSolver {
  public:
    // Assigns every row or every column of a row-major matrix, whichever are fewer.
    void solve(const double* costs, std::size_t rows, std::size_t columns, bool maximize);

    // Returns -1 for an unassigned row.
    Row column_of(std::size_t row) const { return transposed_ ? row_of_[row] : column_of_[row]; }

  private:
    struct Closed {
        Row column, index, row;
        double distance;
    };

    void reset(std::size_t rows, std::size_t columns);
    // Returns false if no finite assignment exists or a cost is invalid.
    bool augment(const double* costs, const PathSearch& search, Row row);
    void flip_path(const double* costs, const PathSearch& search, Row start, Row steps);
    void put(Row column, Row index);

    bool transposed_ = false;
    Buffer<double> transpose_, u_, v_, open_v_, priority_, distance_, block_minima_;
    Buffer<Row> column_of_, row_of_, waiting_;
    Buffer<Closed> closed_;
};

}  // namespace boxeval
