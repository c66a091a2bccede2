// Regions, error causes and resampling.
#include "bindings/data.hpp"
#include "metrics/causes.hpp"
#include "metrics/resampling.hpp"
#include "regions/anchors.hpp"

namespace boxeval {
namespace {

// Views a contiguous array of Element as records of several elements each.
template <class Record, class Element>
std::span<const Record> records(nb::handle array) {
    const std::span<const Element> all = elements<Element>(array);
    return {reinterpret_cast<const Record*>(all.data()), all.size_bytes() / sizeof(Record)};
}

// Reads a `boxeval.regions.region.Anchors`, which must outlive the result.
Anchors anchors_of(const nb::tuple& fields) {
    const BoxArray boxes = require_boxes(fields[0], fields[1]);
    const auto homographies = records<Homography, double>(fields[3]);
    if (homographies.empty()) throw nb::value_error("expected a homography");
    return {boxes.coordinates,
            boxes.size,
            nb::cast<bool>(fields[2]),
            homographies,
            optional_column<Row>(fields[4], boxes.size),
            nb::cast<int>(fields[5])};
}

nb::object project(const nb::tuple& fields) {
    const Anchors anchors = anchors_of(fields);
    NewArray<double> points(anchors.size, 2);
    without_gil(anchors.size,
                [&] { project_anchors(anchors, reinterpret_cast<Point*>(points.data)); });
    return points.object;
}

nb::object contains(const nb::tuple& fields, nb::handle polygon, double margin) {
    const Anchors anchors = anchors_of(fields);
    const auto vertices = records<Point, double>(polygon);
    if (vertices.size() < 3) throw nb::value_error("expected a polygon");
    NewArray<bool> inside(anchors.size);
    without_gil(anchors.size * vertices.size(), [&] {
        find_anchors_inside(anchors, GrownPolygon(vertices, margin, anchors.size), inside.data);
    });
    return inside.object;
}

nb::tuple causes_of(const Frames& frames, nb::handle annotations, nb::handle predictions,
                    nb::handle matched_annotation, nb::handle missed, double min_iou,
                    double poor_iou, int threads) {
    const DataSet data = data_set(frames, annotations, predictions, threads);
    if (matched_annotation.is_none() || !(min_iou > 0 && poor_iou > 0))
        throw nb::value_error("expected matched annotations and positive thresholds");
    NewArray<Cause> of_annotation(data.annotations.size), of_prediction(data.predictions.size);
    NewArray<Row> mistaken_for(data.predictions.size);
    const CauseSearch search{optional_column<Row>(matched_annotation, data.predictions.size),
                             optional_column<bool>(missed, data.annotations.size),
                             reachable(min_iou),
                             poor_iou,
                             of_annotation.data,
                             of_prediction.data,
                             mistaken_for.data};
    without_gil(pair_count(data), [&] { find_causes(data, search); });
    return nb::make_tuple(of_annotation.object, of_prediction.object, mistaken_for.object);
}

Membership membership_of(const nb::tuple& columns) {
    const auto class_of = elements<Row>(columns[0]), unit_of = elements<Row>(columns[1]);
    if (class_of.size() != unit_of.size()) throw nb::value_error("columns differ in length");
    return {class_of, unit_of.data()};
}

nb::object resample(const nb::tuple& annotations, const nb::tuple& predictions, nb::handle score,
                    nb::handle steps, nb::handle levels, nb::handle level_starts, nb::handle draws,
                    int threads) {
    const Membership predicted = membership_of(predictions);
    const auto changes = records<Step, std::int16_t>(steps);
    const auto weights = elements<float>(draws);
    const std::size_t units = nb::len(draws);
    const Resampling job{membership_of(annotations),
                         predicted,
                         optional_reals(score, predicted.class_of.size()),
                         changes.data(),
                         elements<double>(levels),
                         elements<Row>(level_starts),
                         weights.data(),
                         units,
                         units == 0 ? 0 : weights.size() / units,
                         threads};
    const auto starts = job.level_starts;
    if (score.is_none() || changes.size() != predicted.class_of.size() || job.resamples == 0 ||
        starts.empty() || starts.front() != 0 || !std::ranges::is_sorted(starts) ||
        std::size_t(starts.back()) != job.levels.size()) {
        throw nb::value_error("expected scores, steps, levels and draws that fit together");
    }
    NewArray<double> mean_ap(job.resamples);
    without_gil(weights.size(), [&] { resample_mean_ap(job, mean_ap.data); });
    return mean_ap.object;
}

}  // namespace

void register_analysis(nb::module_ module) {
    define(module, "project", project);
    define(module, "contains", contains);
    define(module, "find_causes", causes_of);
    define(module, "resample_mean_ap", resample);
}

}  // namespace boxeval
