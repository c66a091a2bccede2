// Counts and curves over whole data sets.
#include "bindings/data.hpp"
#include "metrics/counting.hpp"
#include "metrics/curves.hpp"

namespace boxeval {
namespace {

Rule require_rule(nb::handle name, nb::handle min_iou) {
    if (const auto rule = ready_rule(name, min_iou)) return *rule;
    throw nb::value_error("expected a rule and a threshold");
}

nb::tuple match_all(const Frames& frames, nb::handle annotations, nb::handle predictions,
                    nb::handle name, nb::handle min_iou, bool with_steps, int threads) {
    const DataSet data = data_set(frames, annotations, predictions, threads);
    const Rule rule = require_rule(name, min_iou);
    if (rule.kind == RuleKind::greedy || with_steps) require_scores(data);
    NewArray<std::int16_t> steps(with_steps ? data.predictions.size : 0, 2);
    Step* step_of = with_steps ? reinterpret_cast<Step*>(steps.data) : nullptr;
    Buffer<Row> matched_annotation(data.predictions.size);
    const Totals totals = without_gil(pair_count(data), [&] {
        return match_frames(data, rule, matched_annotation.data(), step_of);
    });
    const nb::object iou_sum =
        (nb::int_(totals.iou.high) << nb::int_(32)) + nb::int_(totals.iou.low);
    return nb::make_tuple(to_array(std::move(matched_annotation)), totals.tp, totals.fp, totals.fn,
                          iou_sum, with_steps ? steps.object : nb::none());
}

nb::object ious_of(nb::handle annotations, nb::handle predictions, nb::handle matched_annotation,
                   int threads) {
    const Columns a = columns_of(annotations), p = columns_of(predictions);
    if (elements<Row>(matched_annotation).size() != p.size)
        throw nb::value_error("expected one matched annotation per prediction");
    const Row* matched = elements<Row>(matched_annotation).data();
    NewArray<double> ious(p.size);
    without_gil(p.size, [&] { matched_ious(a, p, matched, ious.data, threads); });
    return ious.object;
}

nb::tuple count_groups(nb::handle matched_annotation, nb::handle of_prediction, nb::handle flagged,
                       nb::handle of_annotation, std::size_t groups, int threads) {
    const auto p_group = elements<Row>(of_prediction), a_group = elements<Row>(of_annotation);
    const Row* matched = optional_column<Row>(matched_annotation, p_group.size());
    if (!matched) throw nb::value_error("expected matched annotations");
    const bool* flags = optional_column<bool>(flagged, a_group.size());
    Buffer<std::int64_t> counts[] = {Buffer<std::int64_t>(groups, 0),
                                     Buffer<std::int64_t>(groups, 0),
                                     Buffer<std::int64_t>(groups, 0)};
    without_gil(p_group.size() + a_group.size(), [&] {
        parallel_for(3, p_group.size() < 100'000 ? 1 : threads, [&](std::size_t kind, int) {
            if (kind == 0)
                count_by_group(p_group, counts[0],
                               [=](std::size_t row) { return matched[row] >= 0; });
            if (kind == 1)
                count_by_group(p_group, counts[1],
                               [=](std::size_t row) { return matched[row] == false_positive; });
            if (kind == 2)
                count_by_group(a_group, counts[2],
                               [=](std::size_t row) { return !is_set(flags, row); });
        });
    });
    return nb::make_tuple(to_array(std::move(counts[0])), to_array(std::move(counts[1])),
                          to_array(std::move(counts[2])));
}

nb::object steps_of(const Frames& frames, nb::handle annotations, nb::handle predictions,
                    nb::handle name, nb::handle min_iou, int threads) {
    const DataSet data = data_set(frames, annotations, predictions, threads);
    const Rule rule = require_rule(name, min_iou);
    require_scores(data);
    NewArray<std::int16_t> steps(data.predictions.size, 2);
    without_gil(pair_count(data),
                [&] { find_steps(data, rule, reinterpret_cast<Step*>(steps.data)); });
    return steps.object;
}

nb::tuple add_up(nb::handle score, nb::handle steps, nb::handle class_of, std::size_t classes,
                 int threads) {
    const auto changes = elements<std::int16_t>(steps);
    const std::size_t count = changes.size() / 2;
    const Reals scores = optional_reals(score, count);
    if (!scores.data) throw nb::value_error("expected scores");
    const Row* groups = optional_column<Row>(class_of, count);
    Curves curves = without_gil(count, [&] {
        return add_up_steps(scores, reinterpret_cast<const Step*>(changes.data()), groups, count,
                            classes, threads);
    });
    return nb::make_tuple(to_array(std::move(curves.score)), to_array(std::move(curves.tp)),
                          to_array(std::move(curves.fp)), to_array(std::move(curves.starts)));
}

}  // namespace

void register_evaluation(nb::module_& module) {
    module.attr("FALSE_POSITIVE") = false_positive;
    module.attr("IGNORED") = ignored_prediction;
    module.attr("FILTERED") = filtered_prediction;
    module.attr("IOU_FRACTION_BITS") = iou_fraction_bits;
    define(module, "match_frames", match_all);
    define(module, "matched_ious", ious_of);
    define(module, "count_groups", count_groups);
    define(module, "find_steps", steps_of);
    define(module, "add_up_steps", add_up);
}

}  // namespace boxeval
