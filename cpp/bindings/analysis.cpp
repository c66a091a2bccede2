// Regions, error causes and resampling.
#include "analysis/anchors.hpp"
#include "bindings/data.hpp"

namespace boxeval {
namespace {

// A contiguous array of Element, read as records of several elements each.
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

}  // namespace

void register_analysis(nb::module_ module) {
    define(module, "project", project);
    define(module, "contains", contains);
}

}  // namespace boxeval
