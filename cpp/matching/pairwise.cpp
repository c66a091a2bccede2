#include "matching/pairwise.hpp"

#include "support/parallel.hpp"

namespace boxeval {

void fill_overlap_matrix(const Lanes& rows, const Lanes& columns, Metric metric, double undefined,
                         double* matrix) {
    // One huge page of results, so that threads do not wait for the same page to be zeroed.
    constexpr std::size_t task_pairs = std::size_t{1} << 18;
    if (rows.size * columns.size <= 2 * task_pairs) {
        return kernels().overlap_matrix(rows, columns, metric, undefined, matrix);
    }
    const std::size_t rows_per_task =
        std::max(task_pairs / columns.size + 1,
                 std::min<std::size_t>(rows.size / 8, 8 * task_pairs / columns.size));
    Chunks{rows.size, rows_per_task}.for_each(0, [&](auto, std::size_t begin, std::size_t end) {
        kernels().overlap_matrix(slice(rows, begin, end), columns, metric, undefined,
                                 matrix + begin * columns.size);
    });
}

}  // namespace boxeval
