// Pairwise IoU and linear assignment. Both return None if an argument needs conversion or is
// invalid. Python then converts it or raises the error, so a small call on valid arrays runs no
// Python checks.
#include "bindings/data.hpp"
#include "bindings/scratch.hpp"
#include "matching/dense_solver.hpp"
#include "matching/pairwise.hpp"

namespace boxeval {
namespace {

struct Stages {
    Stage annotations, predictions;
};

nb::object pairwise(nb::handle annotations, nb::handle predictions, nb::handle format,
                    nb::handle metric_name, nb::handle zero_division) {
    const auto a = ready_boxes(annotations, format), p = ready_boxes(predictions, format);
    const int choice = choice_of(metric_name, {"iou", "giou", "diou", "ciou", "ioa"});
    const bool has_fill = PyFloat_Check(zero_division.ptr());
    if (!a || !p || choice < 0 || (!has_fill && choice_of(zero_division, {"raise"}) < 0))
        return nb::none();
    const auto metric = static_cast<Metric>(choice);
    const double fill = has_fill ? PyFloat_AS_DOUBLE(zero_division.ptr()) : 0;

    return with_scratch<Stages>(a->size + p->size <= 4096, [&](Stages& stages) -> nb::object {
        const Lanes& rows = stages.annotations.load(a->coordinates, {nullptr, 0, a->size});
        const Lanes& columns = stages.predictions.load(p->coordinates, {nullptr, 0, p->size});
        BoxStatistics of_rows, of_columns;
        kernels().box_statistics(rows, of_rows);
        kernels().box_statistics(columns, of_columns);
        const bool undefined = of_columns.has_zero_area &&
                               (metric == Metric::ioa ? a->size > 0 : of_rows.has_zero_area);
        if (!of_rows.valid || !of_columns.valid || (undefined && !has_fill)) return nb::none();
        if (metric == Metric::ciou) {
            stages.annotations.add_angles();
            stages.predictions.add_angles();
        }
        NewArray<double> matrix(a->size, p->size);
        without_gil(a->size * p->size / 32,
                    [&] { fill_overlap_matrix(rows, columns, metric, fill, matrix.data); });
        return std::move(matrix.object);
    });
}

nb::object assignment(nb::handle cost_matrix, nb::handle maximize) {
    PyArrayObject* array = contiguous_array(cost_matrix);
    if (!array || PyArray_NDIM(array) != 2 || !holds<double>(array) ||
        !PyBool_Check(maximize.ptr()))
        return nb::none();
    const std::size_t rows = PyArray_DIM(array, 0), columns = PyArray_DIM(array, 1);
    const std::size_t pairs = std::min(rows, columns);
    if (pairs > 0 && std::max(rows, columns) >= std::numeric_limits<Row>::max()) {
        throw nb::value_error("cost_matrix: the limit is 2^31 - 2 rows or columns");
    }
    const auto* costs = static_cast<const double*>(PyArray_DATA(array));
    NewArray<std::int64_t> row_of(pairs), column_of(pairs);
    if (pairs == 0) return nb::make_tuple(row_of.object, column_of.object);

    return with_scratch<DenseSolver>(
        rows * columns <= 65536, [&](DenseSolver& solver) -> nb::object {
            without_gil(rows * columns,
                        [&] { solver.solve(costs, rows, columns, maximize.ptr() == Py_True); });
            for (std::size_t row = 0, pair = 0; pair < pairs; ++row) {
                row_of.data[pair] = std::int64_t(row);
                column_of.data[pair] = solver.column_of(row);
                pair += solver.column_of(row) >= 0;
            }
            return nb::make_tuple(std::move(row_of.object), std::move(column_of.object));
        });
}

}  // namespace

void register_geometry(nb::module_& module) {
    define(module, "pairwise_iou", pairwise);
    define(module, "linear_sum_assignment", assignment);
}

}  // namespace boxeval
