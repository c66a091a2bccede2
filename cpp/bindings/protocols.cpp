// The two stages of mAP: greedy matching per frame, then precision per class.
#include "bindings/data.hpp"
#include "matching/repeats.hpp"
#include "metrics/precision.hpp"
#include "metrics/ratios.hpp"

namespace boxeval {
namespace {

nb::object ranks_of(const Frames& frames, nb::handle annotations, nb::handle predictions,
                    int threads) {
    const DataSet data = data_set(frames, annotations, predictions, threads);
    require_scores(data);
    NewArray<Row> ranks(data.predictions.size);
    without_gil(data.predictions.size, [&] { rank_in_frames(data, ranks.data); });
    return ranks.object;
}

nb::tuple match_all_greedily(const Frames& frames, nb::handle annotations, nb::handle predictions,
                             const GreedyRules& rules, int threads) {
    const DataSet data = data_set(frames, annotations, predictions, threads);
    require_scores(data);
    NewArray<Settings> match_flags(data.predictions.size, 2), counts(data.annotations.size);
    without_gil(pair_count(data), [&] {
        match_greedily(data, rules, reinterpret_cast<MatchFlags*>(match_flags.data), counts.data);
    });
    return nb::make_tuple(match_flags.object, counts.object);
}

Ranking rank(nb::handle score, nb::handle class_of, std::size_t classes, nb::handle tie_order,
             int threads) {
    const auto groups = elements<Row>(class_of);
    const Reals scores = optional_reals(score, groups.size());
    if (!scores.data) throw nb::value_error("expected scores");
    const Row* order = optional_column<Row>(tie_order, groups.size());
    const auto is_row = [&](Row row) { return std::size_t(row) < groups.size(); };
    if (order && !std::all_of(order, order + groups.size(), is_row))
        throw nb::value_error("expected an order of the rows");
    return without_gil(groups.size(), [&] {
        return rank_by_class(scores, groups.data(), order, groups.size(), classes, threads);
    });
}

nb::object repeats_of(const Frames& frames, nb::handle annotations, nb::handle predictions,
                      int threads) {
    const DataSet data = data_set(frames, annotations, predictions, threads);
    NewArray<bool> repeats(data.annotations.size);
    without_gil(data.annotations.size, [&] { find_repeats(data, repeats.data); });
    return repeats.object;
}

nb::object annotation_totals(nb::handle counts, nb::handle class_of, std::size_t classes,
                             std::size_t settings) {
    const auto bits = elements<Settings>(counts);
    const Row* groups = optional_column<Row>(class_of, bits.size());
    if (settings > 64) throw nb::value_error("expected at most 64 settings");
    NewArray<std::int64_t> totals(classes, settings);
    without_gil(bits.size(),
                [&] { count_annotations(bits, groups, classes, settings, totals.data); });
    return totals.object;
}

nb::object ratios_at(const Ranking& ranking, nb::handle match_flags, nb::handle score,
                     nb::handle classes, nb::handle annotations, nb::handle scores, int threads) {
    const auto* bits = optional_column<Settings>(match_flags, 2 * ranking.of_rows);
    const auto chosen = ranked_classes(ranking, classes);
    const RatioQuery query{
        reinterpret_cast<const MatchFlags*>(bits), optional_reals(score, ranking.of_rows), chosen,
        optional_column<std::int64_t>(annotations, chosen.size()), elements<double>(scores)};
    if (!bits || !query.score.data || !query.annotations) throw nb::value_error("expected columns");
    NewArray<double> means(3, query.scores.size());
    without_gil(ranking.of_rows + chosen.size(),
                [&] { mean_ratios_at(ranking, query, means.data, threads); });
    return means.object;
}

nb::tuple sample(const Ranking& ranking, nb::handle match_flags, nb::handle score, nb::handle rank,
                 nb::handle classes, nb::handle annotations, std::size_t settings, nb::handle caps,
                 nb::handle sampled_caps, nb::handle recalls, double guard, int threads) {
    const auto* bits = optional_column<Settings>(match_flags, 2 * ranking.of_rows);
    const auto chosen = ranked_classes(ranking, classes);
    const PrecisionQuery query{{reinterpret_cast<const MatchFlags*>(bits), ranking.of_rows},
                               optional_reals(score, ranking.of_rows),
                               optional_column<Row>(rank, ranking.of_rows),
                               settings,
                               chosen,
                               optional_column<std::int64_t>(annotations, chosen.size() * settings),
                               elements<std::int64_t>(caps),
                               elements<std::int64_t>(sampled_caps),
                               elements<double>(recalls),
                               guard};
    if (settings > 64 || !std::ranges::is_sorted(query.recalls))
        throw nb::value_error("expected at most 64 settings and ascending recalls");
    const std::size_t sampled = query.sampled_caps.size(), points = query.points();
    NewArray<std::int64_t> tp(chosen.size(), settings, query.caps.size());
    NewArray<double> precision(chosen.size(), settings, sampled, points);
    NewArray<double> scores(score.is_none() ? 0 : chosen.size(), settings, sampled, points);
    without_gil(ranking.of_rows + chosen.size() * settings, [&] {
        sample_precision(ranking, query,
                         {tp.data, precision.data, query.score.data ? scores.data : nullptr},
                         threads);
    });
    return nb::make_tuple(tp.object, precision.object, scores.object);
}

}  // namespace

void register_protocols(nb::module_& module) {
    nb::class_<GreedyRules>(module, "GreedyRules")
        .def("__init__", [](GreedyRules* self, nb::handle min_iou, nb::handle smallest,
                            nb::handle largest, const nb::tuple& variant) {
            new (self) GreedyRules(elements<double>(min_iou), elements<double>(smallest),
                                   elements<double>(largest),
                                   {nb::cast<bool>(variant[0]), nb::cast<bool>(variant[1]),
                                    nb::cast<bool>(variant[2]), nb::cast<double>(variant[3])});
        });
    nb::class_<Ranking>(module, "Ranking")
        .def_prop_ro("rows",
                     [](nb::pointer_and_handle<Ranking> self) {
                         return borrowed_array(self.p->rows, self.h);
                     })
        .def_prop_ro("starts", [](nb::pointer_and_handle<Ranking> self) {
            return borrowed_array(self.p->starts, self.h);
        });
    define(module, "rank_in_frames", ranks_of);
    define(module, "find_repeats", repeats_of);
    define(module, "match_greedily", match_all_greedily);
    define(module, "rank_by_class", rank);
    define(module, "count_annotations", annotation_totals);
    define(module, "mean_ratios_at", ratios_at);
    define(module, "sample_precision", sample);
}

}  // namespace boxeval
