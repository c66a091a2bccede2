// The tracking metrics.
#include "tracking/tracking.hpp"

#include <cstring>

#include "bindings/data.hpp"

namespace boxeval {
namespace {

template <class Number, class T>
nb::object as_matrix(const Buffer<T>& rows) {
    const NewArray<Number> matrix(
        rows.size(), sizeof(T) / sizeof(Number));  // NOLINT(bugprone-sizeof-expression)
    if (!rows.empty()) std::memcpy(matrix.data, rows.data(), rows.size() * sizeof(T));
    return matrix.object;
}

nb::tuple evaluate(const Frames& frames, nb::handle annotations, nb::handle predictions,
                   nb::handle annotation_ids, nb::handle prediction_ids, double min_iou,
                   nb::handle alpha_array, int threads) {
    const DataSet boxes = data_set(frames, annotations, predictions, threads);
    const TrackData data{
        boxes, optional_column<std::int64_t>(annotation_ids, boxes.annotations.size),
        optional_column<std::int64_t>(prediction_ids, boxes.predictions.size), min_iou};
    const double* given = optional_column<double>(alpha_array, alpha_count);
    if (!data.annotation_ids || !data.prediction_ids || !given)
        throw nb::type_error("expected arrays");
    ByAlpha alphas{};
    std::copy_n(given, alpha_count, alphas.begin());
    try {
        const TrackTables tables =
            without_gil(pair_count(boxes), [&] { return evaluate_tracks(data, alphas); });
        return nb::make_tuple(nb::none(), as_matrix<double>(tables.videos),
                              as_matrix<std::int64_t>(tables.tracks),
                              as_matrix<std::int64_t>(tables.runs));
    } catch (const RepeatedId& twins) {
        return nb::make_tuple(nb::make_tuple(twins.side, twins.first, twins.second));
    }
}

}  // namespace

void register_tracking(nb::module_ module) { define(module, "evaluate", evaluate); }

}  // namespace boxeval
