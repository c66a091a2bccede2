#include "matching/greedy.hpp"

#include <bit>

#include "matching/rules.hpp"

namespace boxeval {
namespace {

void record(Row* matched_annotation, Settings settings, Row annotation) {
    for (; matched_annotation && settings; settings &= settings - 1)
        matched_annotation[std::countr_zero(settings)] = annotation;
}

Settings fitting(const GreedyRules& rules, const AnnotationState& annotation, double iou) {
    return iou >= annotation.sure_fit ? rules.all : rules.reached_by(iou);
}

// In each pending setting, matches the prediction to the best annotation that is `open` in that
// setting. Returns the settings in which it found a match, and adds the true ones to `tp`.
template <class Open>
Settings take_best(const GreedyRules& rules, const Overlaps& edges, Row prediction,
                   AnnotationState* annotations, Settings pending, Settings& tp,
                   Row* matched_annotation, Open open) {
    const bool has_slack = rules.slack > 0;
    Settings got = 0;
    while (true) {
        Row best = -1;
        double best_weight = -std::numeric_limits<double>::infinity();
        std::size_t choices = 0;
        for (std::size_t edge = edges.begin(prediction); edge < edges.end(prediction); ++edge) {
            const Row column = edges.column(edge);
            const Settings wanted = open(annotations[column]) & pending;
            if (wanted == 0) continue;
            const double weight = edges.weight(edge);
            if (has_slack && (wanted & fitting(rules, annotations[column], weight)) == 0) continue;
            ++choices;
            if (weight > best_weight ||
                (weight == best_weight && (column < best) == rules.first_wins)) {
                best = column, best_weight = weight;
            }
        }
        if (choices == 0) return got;
        AnnotationState& annotation = annotations[best];
        const Settings reached = fitting(rules, annotation, best_weight);
        const Settings won = open(annotation) & pending & reached;
        tp |= won & annotation.counts & ~annotation.taken;
        annotation.taken |= won;
        record(matched_annotation, won, best);
        got |= won;
        // Without slack, if the best open annotation is below the threshold, so are all the others.
        pending &= ~won & (has_slack ? rules.all : reached);
        if (choices == 1 || pending == 0) return got;
    }
}

// VOC's rule. Returns the settings in which the prediction is a true positive or is ignored.
Settings take_only_best(const GreedyRules& rules, const Overlaps& edges, Row prediction,
                        AnnotationState* annotations, Settings& tp, Row* matched_annotation) {
    Row best = -1;
    double best_weight = 0;
    for (std::size_t edge = edges.begin(prediction); edge < edges.end(prediction); ++edge) {
        const Row column = edges.column(edge);
        const double weight = edges.weight(edge);
        if (annotations[column].is_crowd) continue;
        if (weight > best_weight || (weight == best_weight && column < best))
            best = column, best_weight = weight;
    }
    if (best < 0) return 0;
    AnnotationState& annotation = annotations[best];
    const Settings reached = fitting(rules, annotation, best_weight);
    tp = reached & annotation.counts & ~annotation.taken;
    annotation.taken |= tp;
    const Settings settled = tp | (reached & ~annotation.counts);
    record(matched_annotation, settled, best);
    return settled;
}

double size_of(const Columns& columns, const Lanes& lanes, const Rows& rows, std::size_t i) {
    return columns.area.data ? value_at(columns.area, row_at(rows, i)) : lanes.area[i];
}

// The IoU of a box with one around it that is `slack` wider and higher.
double sure_fit(const Lanes& boxes, std::size_t i, double slack) {
    const double width = boxes.x_max[i] - boxes.x_min[i], height = boxes.y_max[i] - boxes.y_min[i];
    const double iou = width * height / ((width + slack) * (height + slack));
    return iou > 0 ? iou : std::numeric_limits<double>::infinity();
}

class alignas(64) GreedyMatcher {
  public:
    GreedyMatcher(const DataSet& data, const GreedyRules& rules, MatchFlags* match_flags,
                  Settings* counts)
        : data_(data), rules_(rules), out_(match_flags), counts_(counts) {}

    void process(const StagedRun& run) {
        const Rows &a_rows = run.annotation_rows, &p_rows = run.prediction_rows;
        run.annotation_stage->mark_crowds(data_.annotations, a_rows);
        const Lanes& annotations = run.annotation_stage->lanes();
        AnnotationState* states = at_least(states_, a_rows.count);
        for (std::size_t a = 0; a < a_rows.count; ++a) {
            const bool is_crowd = annotations.crowd && annotations.crowd[a];
            const bool counts = (!is_crowd || rules_.crowds_count) &&
                                !is_filtered(annotations, a) &&
                                !is_set(data_.annotations.ignore, row_at(a_rows, a));
            const double size = size_of(data_.annotations, annotations, a_rows, a);
            states[a] = {counts ? rules_.sized_for(size) : 0, 0, is_crowd};
            if (rules_.slack > 0) states[a].sure_fit = sure_fit(annotations, a, rules_.slack);
            counts_[row_at(a_rows, a)] = states[a].counts;
        }
        MatchFlags* match_flags = at_least(match_flags_, p_rows.count);
        for (std::size_t p = 0; p < p_rows.count; ++p) {
            const bool can_be_false = !is_set(data_.predictions.ignore, row_at(p_rows, p));
            const double size = size_of(data_.predictions, run.predictions, p_rows, p);
            match_flags[p] = {0, can_be_false ? rules_.sized_for(size) : 0};
        }

        for (std::size_t frame = 0; frame < run.frames; ++frame) {
            const FrameSpan span = span_of(run, frame);
            if (span.a_begin == span.a_end) continue;
            const Lanes predictions = slice(run.predictions, span.p_begin, span.p_end);
            double floor = rules_.floor;
            for (std::size_t a = span.a_begin; rules_.slack > 0 && a < span.a_end; ++a)
                floor = std::min(floor, states[a].sure_fit);
            edges_.find(predictions, slice(annotations, span.a_begin, span.a_end), floor);
            std::size_t visited = 0;
            for (const Row p : order_.with_edges(predictions, edges_)) {
                if (++visited % 256 == 0) checkpoint();
                match_prediction(rules_, edges_, p, states + span.a_begin,
                                 match_flags[span.p_begin + p], nullptr);
            }
        }
        scatter(match_flags, p_rows, out_);
    }

  private:
    const DataSet& data_;
    const GreedyRules& rules_;
    MatchFlags* out_;
    Settings* counts_;
    Overlaps edges_;
    ScoreOrder order_;
    Buffer<AnnotationState> states_;
    Buffer<MatchFlags> match_flags_;
};

class alignas(64) Ranker {
  public:
    Ranker(const DataSet&, Row* ranks) : ranks_(ranks) {}

    void process(const StagedRun& run) {
        for (std::size_t frame = 0; frame < run.frames; ++frame) {
            const FrameSpan span = span_of(run, frame);
            const std::int64_t* ranks =
                order_.ranks(slice(run.predictions, span.p_begin, span.p_end));
            for (std::size_t p = span.p_begin; p < span.p_end; ++p) {
                ranks_[row_at(run.prediction_rows, p)] = Row(ranks[p - span.p_begin]);
            }
        }
    }

  private:
    Row* ranks_;
    ScoreOrder order_;
};

}  // namespace

GreedyRules::GreedyRules(std::span<const double> min_iou, std::span<const double> smallest,
                         std::span<const double> largest, const GreedyVariant& variant)
    : GreedyVariant(variant), count(min_iou.size()) {
    if (count > 64 || smallest.size() != count || largest.size() != count) {
        throw std::invalid_argument("expected at most 64 settings, each with an area range");
    }
    const auto add = [](std::vector<Interval>& intervals, double low, double high, Settings bit) {
        for (Interval& known : intervals) {
            if (known.low == low && known.high == high) return void(known.settings |= bit);
        }
        intervals.push_back({low, high, bit});
    };
    for (std::size_t s = 0; s < count; ++s) {
        const Settings bit = Settings{1} << s;
        all |= bit;
        floor = std::min(floor, reachable(min_iou[s]));
        add(thresholds_, reachable(min_iou[s]), 0, bit);
        add(ranges_, smallest[s], largest[s], bit);
    }
}

Settings GreedyRules::reached_by(double iou) const {
    Settings found = 0;
    for (const Interval& threshold : thresholds_)
        found |= threshold.settings & -Settings{iou >= threshold.low};
    return found;
}

Settings GreedyRules::sized_for(double area) const {
    Settings found = 0;
    for (const Interval& range : ranges_) {
        found |= range.settings & -Settings{area >= range.low} & -Settings{area <= range.high};
    }
    return found;
}

void match_prediction(const GreedyRules& rules, const Overlaps& edges, Row prediction,
                      AnnotationState* annotations, MatchFlags& flags, Row* matched_annotation) {
    Settings settled = 0;
    const std::size_t edge = edges.begin(prediction);
    if (edges.end(prediction) == edge + 1 && !rules.best_only) {  // Usual case: one candidate.
        AnnotationState& only = annotations[edges.column(edge)];
        settled =
            fitting(rules, only, edges.weight(edge)) & (only.is_crowd ? rules.all : ~only.taken);
        only.taken |= settled;
        flags = {settled & only.counts, flags.fp & ~settled};
        return record(matched_annotation, settled, edges.column(edge));
    }
    if (rules.best_only) {
        settled =
            take_only_best(rules, edges, prediction, annotations, flags.tp, matched_annotation);
    } else {
        settled = take_best(rules, edges, prediction, annotations, rules.all, flags.tp,
                            matched_annotation,
                            [](const AnnotationState& a) { return a.counts & ~a.taken; });
    }
    // A crowd can match any number of predictions; any other ignored annotation can match only one.
    const auto absorbs = [&](const AnnotationState& a) {
        return a.is_crowd ? rules.all : rules.best_only ? 0 : ~a.counts & ~a.taken;
    };
    settled |= take_best(rules, edges, prediction, annotations, rules.all & ~settled, flags.tp,
                         matched_annotation, absorbs);
    flags.fp &= ~settled;
}

void match_greedily(const DataSet& data, const GreedyRules& rules, MatchFlags* match_flags,
                    Settings* counts) {
    if (!(rules.floor > 0)) throw std::invalid_argument("thresholds must be positive");
    process_runs<GreedyMatcher>(data, rules, match_flags, counts);
}

void rank_in_frames(const DataSet& data, Row* ranks) {
    DataSet scores_only{data.frames, {}, {}, data.threads};
    scores_only.predictions.score = data.predictions.score;
    scores_only.predictions.label = data.predictions.label;
    process_runs<Ranker>(scores_only, ranks);
}

}  // namespace boxeval
