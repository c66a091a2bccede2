// Regions, error causes and resampling.
#include "bindings/data.hpp"
#include "matching/nearest.hpp"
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
                    nb::handle matched_annotation, nb::handle filtered_by, nb::handle missed,
                    double min_iou, double poor_iou, int threads) {
    const DataSet data = data_set(frames, annotations, predictions, threads);
    if (matched_annotation.is_none() || !(min_iou > 0 && poor_iou > 0))
        throw nb::value_error("expected matched annotations and positive thresholds");
    NewArray<Cause> of_annotation(data.annotations.size), of_prediction(data.predictions.size);
    NewArray<Row> mistaken_for(data.predictions.size);
    const CauseSearch search{optional_column<Row>(matched_annotation, data.predictions.size),
                             optional_column<Cause>(filtered_by, data.predictions.size),
                             optional_column<bool>(missed, data.annotations.size),
                             reachable(min_iou),
                             poor_iou,
                             of_annotation.data,
                             of_prediction.data,
                             mistaken_for.data};
    without_gil(pair_count(data), [&] { find_causes(data, search); });
    return nb::make_tuple(of_annotation.object, of_prediction.object, mistaken_for.object);
}

nb::tuple nearest(const Frames& frames, nb::handle annotations, nb::handle predictions,
                  double min_iou, bool only_earlier, int threads) {
    const DataSet data = data_set(frames, annotations, predictions, threads);
    if (!(min_iou > 0)) throw nb::value_error("expected a positive threshold");
    const std::size_t size = data.predictions.size;
    NewArray<Row> rows(2, size);
    NewArray<double> ious(2, size);
    without_gil(pair_count(data), [&] {
        find_nearest(data, reachable(min_iou), only_earlier, {rows.data, ious.data},
                     {rows.data + size, ious.data + size});
    });
    return nb::make_tuple(rows.object, ious.object);
}

nb::object resample(const Ranking& ranking, nb::handle score, nb::handle flags,
                    std::size_t settings, nb::handle rank, Row cap, nb::handle group_of,
                    nb::handle classes, nb::handle annotations, nb::handle draws,
                    const nb::tuple& grid, int threads) {
    const std::size_t rows = ranking.of_rows, groups = nb::len(draws);
    const auto chosen = ranked_classes(ranking, classes);
    const auto times = elements<float>(draws);
    const std::size_t resamples = groups == 0 ? 0 : times.size() / groups;
    PyArrayObject* array = contiguous_array(flags);
    const bool are_steps = array && holds<std::int16_t>(array);
    const Resampling job{
        ranking,
        optional_reals(score, rows),
        are_steps ? nullptr
                  : reinterpret_cast<const MatchFlags*>(optional_column<Settings>(flags, 2 * rows)),
        are_steps ? reinterpret_cast<const Step*>(optional_column<std::int16_t>(flags, 2 * rows))
                  : nullptr,
        settings,
        optional_column<Row>(rank, rows),
        cap,
        optional_column<Row>(group_of, rows),
        chosen,
        optional_column<float>(annotations, chosen.size() * resamples),
        times.data(),
        groups,
        resamples,
        {nb::cast<int>(grid[0]), nb::cast<bool>(grid[1]), nb::cast<bool>(grid[2])}};
    if (!array || score.is_none() || !job.group_of || !job.annotations || resamples == 0 ||
        settings < 1 || settings > 64)
        throw nb::value_error("expected scores, flags, groups and draws that fit together");
    NewArray<float> ap(chosen.size(), settings, resamples);
    without_gil(times.size(), [&] { resample_ap(job, ap.data, threads); });
    return ap.object;
}

}  // namespace

void register_analysis(nb::module_ module) {
    define(module, "project", project);
    define(module, "contains", contains);
    define(module, "find_causes", causes_of);
    define(module, "find_nearest", nearest);
    define(module, "resample_ap", resample);
}

}  // namespace boxeval
