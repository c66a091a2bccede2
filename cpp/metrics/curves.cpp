#include "metrics/curves.hpp"

#include "matching/ignored.hpp"
#include "support/sorting.hpp"

namespace boxeval {
namespace {

class alignas(64) Stepper {
  public:
    Stepper(const DataSet& data, const Rule& rule, Step* steps)
        : data_(data), rule_(rule), out_(steps) {}

    void process(const StagedRun& run) {
        ignored_predictions_.apply(data_, run, rule_.min_iou);
        const std::size_t count = run.predictions.size;
        Step* steps = at_least(steps_, count + 1);  // The last takes the rejected pairs.
        // 1 for a prediction that is a false positive whenever it is unmatched.
        std::uint8_t* at_fault = at_least(at_fault_, count);
        const std::uint8_t* ignored = ignored_predictions_.ignored();
        for (std::size_t p = 0; p < count; ++p) {
            at_fault[p] = !(ignored && ignored[p]);
            steps[p] = {0, at_fault[p]};
        }
        if (rule_.kind == RuleKind::greedy) {
            take_greedily(run, steps);
        } else {
            for (std::size_t frame = 0; frame < run.frames; ++frame) {
                const FrameSpan span = span_of(run, frame);
                const Lanes predictions = slice(run.predictions, span.p_begin, span.p_end);
                edges_.find(predictions, slice(run.annotations, span.a_begin, span.a_end),
                            rule_.floor());
                solver_.reset(predictions.size, span.a_end - span.a_begin);
                assign(order_.with_edges(predictions, edges_), at_fault + span.p_begin,
                       steps + span.p_begin);
            }
        }
        scatter(steps, run.prediction_rows, out_);
    }

  private:
    // A later prediction never displaces an earlier one, so the final matches are the steps.
    void take_greedily(const StagedRun& run, Step* steps) {
        matcher_.match(run, rule_);
        for (std::size_t a = 0; a < run.annotations.size; ++a) {
            const bool accepted = matcher_.iou()[a] >= rule_.min_iou;
            steps[accepted ? matcher_.prediction()[a] : run.predictions.size] = {1, 0};
        }
    }

    void assign(std::span<const Row> order, const std::uint8_t* at_fault, Step* steps) {
        std::size_t added = 0;
        for (const Row p : order) {
            if (++added % 256 == 0) checkpoint();
            int tp = 0, fp = at_fault[p];
            solver_.add_row(edges_, p, [&](const SparseSolver::Change& change) {
                const int gained =
                    (change.after >= rule_.min_iou) - (change.before >= rule_.min_iou);
                tp += gained;
                fp -= gained * at_fault[change.row];
            });
            steps[p] = {std::int16_t(tp), std::int16_t(fp)};
            if (steps[p].tp != tp || steps[p].fp != fp) {
                throw InputError(
                    "one prediction changes more than 32,767 matches, which is the limit");
            }
        }
    }

    const DataSet& data_;
    Rule rule_;
    Step* out_;
    IgnoredPredictions ignored_predictions_;
    Overlaps edges_;
    Matcher matcher_;
    ScoreOrder order_;
    SparseSolver solver_;
    Buffer<Step> steps_;
    Buffer<std::uint8_t> at_fault_;
};

// A part of one class's sorted predictions, with its own totals and then with those before it.
struct Stretch {
    std::size_t begin, end, class_end;
    std::int64_t points = 0, tp = 0, fp = 0;
};

// Calls visit(point, key, tp, fp) at the last prediction of each score, and leaves the totals.
template <class Visit>
void walk(const Sorted& sorted, Stretch& stretch, Visit visit) {
    auto [begin, end, class_end, points, tp, fp] = stretch;
    for (std::size_t i = begin; i < end; ++i) {
        const auto step = std::bit_cast<Step>(sorted.payloads[i]);
        tp += step.tp;
        fp += step.fp;
        const bool ends_score = i + 1 == class_end || sorted.keys[i + 1] != sorted.keys[i];
        if (ends_score) visit(points, sorted.keys[i], tp, fp);
        points += ends_score;
    }
    stretch = {begin, end, class_end, points, tp, fp};
}

}  // namespace

void find_steps(const DataSet& data, const Rule& rule, Step* steps) {
    process_runs<Stepper>(data, rule, steps);
}

Curves add_up_steps(const Reals& score, const Step* steps, const Row* class_of, std::size_t count,
                    std::size_t classes, int threads) {
    const Sorted sorted = sort_items(
        count, classes, [=](std::size_t i) { return class_of ? class_of[i] : 0; },
        [=](std::size_t i) { return falling_key(value_at(score, i)); },
        [=](std::size_t i) { return std::bit_cast<Row>(steps[i]); }, threads);

    constexpr std::size_t length = std::size_t{1} << 17;
    std::vector<Stretch> stretches;
    for (std::size_t k = 0; k < classes; ++k) {
        const std::size_t end = sorted.group_starts[k + 1];
        for (std::size_t begin = sorted.group_starts[k]; begin < end; begin += length) {
            stretches.push_back({begin, std::min(begin + length, end), end});
        }
    }
    if (count < length) threads = 1;
    parallel_for(stretches.size(), threads,
                 [&](std::size_t i, int) { walk(sorted, stretches[i], [](auto...) {}); });

    Curves curves;
    std::int64_t points = 0;
    for (std::size_t k = 0, i = 0; k < classes; ++k) {
        curves.starts.push_back(Row(points));
        std::int64_t tp = 0, fp = 0;
        for (; i < stretches.size() && stretches[i].begin < std::size_t(sorted.group_starts[k + 1]);
             ++i) {
            points += std::exchange(stretches[i].points, points);
            tp += std::exchange(stretches[i].tp, tp);
            fp += std::exchange(stretches[i].fp, fp);
        }
    }
    curves.starts.push_back(Row(points));
    curves.score.resize(points);
    curves.tp.resize(points);
    curves.fp.resize(points);
    parallel_for(stretches.size(), threads, [&](std::size_t i, int) {
        walk(sorted, stretches[i],
             [&](std::size_t point, std::uint64_t key, std::int64_t tp, std::int64_t fp) {
                 curves.score[point] = score_of_key(key);
                 curves.tp[point] = tp;
                 curves.fp[point] = fp;
             });
    });
    return curves;
}

}  // namespace boxeval
