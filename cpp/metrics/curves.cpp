#include "metrics/curves.hpp"

#include "matching/ignored.hpp"
#include "support/sorting.hpp"

namespace boxeval {

void Stepper::write_steps(const StagedRun& run, const std::uint8_t* ignored,
                          const Matcher& matcher) {
    const std::size_t count = run.predictions.size;
    Step* steps = at_least(steps_, count + 1);  // The extra slot absorbs rejected pairs.
    // 1 for a prediction that is a false positive whenever it is unmatched.
    std::uint8_t* fp_if_unmatched = at_least(fp_if_unmatched_, count);
    for (std::size_t p = 0; p < count; ++p) {
        fp_if_unmatched[p] = !(ignored && ignored[p]);
        steps[p] = {0, fp_if_unmatched[p]};
    }
    if (rule_.kind == RuleKind::greedy) {
        // A later prediction never displaces an earlier one, so the final matches are the steps.
        for (std::size_t a = 0; a < run.annotations.size; ++a) {
            const bool accepted = matcher.iou()[a] >= rule_.min_iou;
            steps[accepted ? matcher.prediction()[a] : count] = {1, 0};
        }
    } else {
        for (std::size_t frame = 0; frame < run.frames; ++frame) {
            const FrameSpan span = span_of(run, frame);
            const Lanes predictions = slice(run.predictions, span.p_begin, span.p_end);
            edges_.find(predictions, slice(run.annotations, span.a_begin, span.a_end),
                        rule_.floor());
            solver_.reset(predictions.size, span.a_end - span.a_begin);
            assign(order_.with_edges(predictions, edges_), fp_if_unmatched + span.p_begin,
                   steps + span.p_begin);
        }
    }
    scatter(steps, run.prediction_rows, out_);
}

void Stepper::assign(std::span<const Row> order, const std::uint8_t* fp_if_unmatched, Step* steps) {
    std::size_t added = 0;
    for (const Row p : order) {
        if (++added % 256 == 0) checkpoint();
        int tp = 0, fp = fp_if_unmatched[p];
        solver_.add_row(edges_, p, [&](const SparseSolver::Change& change) {
            const int gained = (change.after >= rule_.min_iou) - (change.before >= rule_.min_iou);
            tp += gained;
            fp -= gained * fp_if_unmatched[change.row];
        });
        steps[p] = {std::int16_t(tp), std::int16_t(fp)};
        if (steps[p].tp != tp || steps[p].fp != fp) {
            throw InputError("one prediction changes more than 32,767 matches, which is the limit");
        }
    }
}

namespace {

class alignas(64) CurveWorker {
  public:
    CurveWorker(const DataSet& data, const Rule& rule, Step* steps)
        : data_(data), rule_(rule), stepper_(rule, steps) {}

    void process(const StagedRun& run) {
        ignored_predictions_.apply(data_, run, rule_.min_iou);
        if (rule_.kind == RuleKind::greedy) matcher_.match(run, rule_);
        stepper_.write_steps(run, ignored_predictions_.ignored(), matcher_);
    }

  private:
    const DataSet& data_;
    Rule rule_;
    IgnoredPredictions ignored_predictions_;
    Matcher matcher_;
    Stepper stepper_;
};

// A chunk of one class's sorted predictions. The totals first cover the chunk itself, and are then
// replaced by the totals before it.
struct CurveChunk {
    std::size_t begin, end, class_end;
    std::int64_t points = 0, tp = 0, fp = 0;
};

// Calls visit(point, key, tp, fp) at the last prediction of each score, and updates the totals.
template <class Visit>
void walk(const Sorted& sorted, CurveChunk& chunk, Visit visit) {
    auto [begin, end, class_end, points, tp, fp] = chunk;
    for (std::size_t i = begin; i < end; ++i) {
        const auto step = std::bit_cast<Step>(sorted.payloads[i]);
        tp += step.tp;
        fp += step.fp;
        const bool ends_score = i + 1 == class_end || sorted.keys[i + 1] != sorted.keys[i];
        if (ends_score) visit(points, sorted.keys[i], tp, fp);
        points += ends_score;
    }
    chunk = {begin, end, class_end, points, tp, fp};
}

}  // namespace

void find_steps(const DataSet& data, const Rule& rule, Step* steps) {
    process_runs<CurveWorker>(data, rule, steps);
}

Curves add_up_steps(const Reals& score, const Step* steps, const Row* class_of, std::size_t count,
                    std::size_t classes, int threads) {
    const Sorted sorted = sort_items(
        count, classes, [=](std::size_t i) { return class_of ? class_of[i] : 0; },
        [=](std::size_t i) { return falling_key(value_at(score, i)); },
        [=](std::size_t i) { return std::bit_cast<Row>(steps[i]); }, threads);

    constexpr std::size_t length = std::size_t{1} << 17;
    std::vector<CurveChunk> chunks;
    for (std::size_t k = 0; k < classes; ++k) {
        const std::size_t end = sorted.group_starts[k + 1];
        for (std::size_t begin = sorted.group_starts[k]; begin < end; begin += length) {
            chunks.push_back({begin, std::min(begin + length, end), end});
        }
    }
    if (count < length) threads = 1;
    parallel_for(chunks.size(), threads,
                 [&](std::size_t i, int) { walk(sorted, chunks[i], [](auto...) {}); });

    Curves curves;
    std::int64_t points = 0;
    for (std::size_t k = 0, i = 0; k < classes; ++k) {
        curves.starts.push_back(Row(points));
        std::int64_t tp = 0, fp = 0;
        for (; i < chunks.size() && chunks[i].begin < std::size_t(sorted.group_starts[k + 1]);
             ++i) {
            points += std::exchange(chunks[i].points, points);
            tp += std::exchange(chunks[i].tp, tp);
            fp += std::exchange(chunks[i].fp, fp);
        }
    }
    curves.starts.push_back(Row(points));
    curves.score.resize(points);
    curves.tp.resize(points);
    curves.fp.resize(points);
    parallel_for(chunks.size(), threads, [&](std::size_t i, int) {
        walk(sorted, chunks[i],
             [&](std::size_t point, std::uint64_t key, std::int64_t tp, std::int64_t fp) {
                 curves.score[point] = score_of_key(key);
                 curves.tp[point] = tp;
                 curves.fp[point] = fp;
             });
    });
    return curves;
}

}  // namespace boxeval
