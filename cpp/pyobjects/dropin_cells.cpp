// Computes the arrays of `computeIoU` and `evaluateImg` for one cell: one image and one category.
#include <nanobind/stl/vector.h>

#include <cmath>

#include "bindings/data.hpp"
#include "bindings/scratch.hpp"
#include "matching/greedy.hpp"

namespace boxeval {
namespace {

struct Scratch {
    Stage predictions, annotations;
    Overlaps edges;
};

constexpr std::size_t small_cell = 4096;

nb::object cell_ious(nb::handle predictions, nb::handle annotations, nb::handle crowd) {
    const nb::str format("xywh");
    const BoxArray rows = require_boxes(predictions, format);
    const BoxArray boxes = require_boxes(annotations, format);
    Columns columns;
    columns.crowd = optional_column<bool>(crowd, boxes.size);
    NewArray<double> matrix(rows.size, boxes.size);
    std::fill_n(matrix.data, rows.size * boxes.size, 0.0);
    return with_scratch<Scratch>(rows.size * boxes.size <= small_cell, [&](Scratch& scratch) {
        scratch.predictions.load(rows.coordinates, {nullptr, 0, rows.size});
        scratch.annotations.load(boxes.coordinates, {nullptr, 0, boxes.size});
        scratch.annotations.mark_crowds(columns, {nullptr, 0, boxes.size});
        Overlaps& edges = scratch.edges;
        edges.find(scratch.predictions.lanes(), scratch.annotations.lanes(), any_overlap);
        for (std::size_t p = 0; p < rows.size; ++p) {
            for (std::size_t edge = edges.begin(p); edge < edges.end(p); ++edge)
                matrix.data[p * boxes.size + edges.column(edge)] = edges.weight(edge);
        }
        return matrix.object;
    });
}

// Converts ids to the values in `dtMatches` and `gtMatches`. There 0 means "unmatched", so an id
// that is 0 or not a number becomes the smallest positive normal double.
std::vector<double> match_marks(const nb::list& ids) {
    std::vector<double> marks;
    marks.reserve(ids.size());
    for (const nb::handle id : ids) {
        const nb::object number = nb::steal(PyNumber_Float(id.ptr()));
        if (!number.is_valid()) PyErr_Clear();
        const double mark = number.is_valid() ? PyFloat_AS_DOUBLE(number.ptr()) : 0;
        marks.push_back(std::abs(mark) > 0 ? mark : std::numeric_limits<double>::min());
    }
    return marks;
}

// The predictions must be sorted by score. `ious` is None or has one row per prediction.
nb::tuple match_cell(nb::handle ious, nb::handle thresholds, double smallest, double largest,
                     const nb::list& a_ids, const std::vector<double>& a_area,
                     const std::vector<bool>& a_ignore, const std::vector<bool>& a_crowd,
                     const nb::list& p_ids, const std::vector<double>& p_area) {
    const auto min_iou = elements<double>(thresholds);
    const std::vector<double> a_marks = match_marks(a_ids), p_marks = match_marks(p_ids);
    const std::size_t annotations = a_marks.size(), predictions = p_marks.size();
    if (a_area.size() != annotations || a_ignore.size() != annotations ||
        a_crowd.size() != annotations || p_area.size() != predictions) {
        throw nb::value_error("columns differ in length");
    }
    const double* matrix = optional_column<double>(ious, predictions * annotations);
    const auto is_outside = [&](double area) { return area < smallest || area > largest; };
    const auto is_ignored = [&](std::size_t a) { return a_ignore[a] || is_outside(a_area[a]); };

    // The ignored annotations are listed last.
    nb::list order;
    std::vector<std::size_t> output_index(annotations);
    NewArray<std::int64_t> a_ignored(annotations);
    for (const bool ignored : {false, true}) {
        for (std::size_t a = 0; a < annotations; ++a) {
            if (is_ignored(a) != ignored) continue;
            a_ignored.data[output_index[a] = order.size()] = ignored;
            order.append(a);
        }
    }
    const std::size_t count = min_iou.size();
    NewArray<double> p_matches(count, predictions), a_matches(count, annotations);
    NewArray<bool> p_ignored(count, predictions);
    std::fill_n(p_matches.data, count * predictions, 0.0);
    std::fill_n(a_matches.data, count * annotations, 0.0);
    for (std::size_t t = 0; t < count; ++t)
        std::ranges::transform(p_area, p_ignored.data + t * predictions, is_outside);

    for (std::size_t first = 0; matrix && first < count; first += 64) {
        const auto some = min_iou.subspan(first, std::min<std::size_t>(64, count - first));
        const std::vector<double> low(some.size(), smallest), high(some.size(), largest);
        const GreedyRules rules(some, low, high);
        Overlaps edges;
        edges.assign(matrix, predictions, annotations, rules.floor);
        std::vector<AnnotationState> states(annotations);
        for (std::size_t a = 0; a < annotations; ++a)
            states[a] = {is_ignored(a) ? 0 : rules.all, 0, a_crowd[a] && is_ignored(a)};
        for (std::size_t p = 0; p < predictions; ++p) {
            Row matched_annotation[64];
            std::fill_n(matched_annotation, some.size(), -1);
            MatchFlags flags{};
            match_prediction(rules, edges, Row(p), states.data(), flags, matched_annotation);
            for (std::size_t s = 0, t = first; s < some.size(); ++s, ++t) {
                const Row a = matched_annotation[s];
                if (a < 0) continue;
                p_matches.data[t * predictions + p] = a_marks[a];
                a_matches.data[t * annotations + output_index[a]] = p_marks[p];
                p_ignored.data[t * predictions + p] = is_ignored(a);
                if (a_crowd[a]) states[a].taken = 0;  // A subclass may let crowds count.
            }
        }
    }
    return nb::make_tuple(order, p_matches.object, a_matches.object, a_ignored.object,
                          p_ignored.object);
}

}  // namespace

void register_dropin_cells(nb::module_& module) {
    define(module, "cell_ious", cell_ious);
    define(module, "match_cell", match_cell);
}

}  // namespace boxeval
