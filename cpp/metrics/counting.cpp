#include "metrics/counting.hpp"

#include <numeric>
#include <optional>

#include "matching/ignored.hpp"

namespace boxeval {
namespace {

class alignas(64) Counter {
  public:
    Counter(const DataSet& data, const Rule& rule, Row* matched_annotation, Step* steps)
        : data_(data), rule_(rule), matched_annotation_(matched_annotation) {
        if (steps) stepper_.emplace(rule, steps);
    }

    void process(const StagedRun& run) {
        const std::size_t flagged = ignored_predictions_.apply(data_, run, rule_.min_iou);
        matcher_.match(run, rule_);
        if (stepper_) stepper_->write_steps(run, ignored_predictions_.ignored(), matcher_);

        const std::size_t count = run.predictions.size;
        // The extra slot absorbs rejected pairs.
        Row* matched_annotation = at_least(run_matches_, count + 1);
        std::fill_n(matched_annotation, count, false_positive);
        if (const std::uint8_t* ignored = ignored_predictions_.ignored()) {
            for (std::size_t p = 0; p < count; ++p)
                matched_annotation[p] = ignored[p] ? ignored_prediction : matched_annotation[p];
        }
        if (data_.predictions.filtered != nullptr) {
            const Lanes predictions = run.predictions;
            for (std::size_t p = 0; p < count; ++p) {
                matched_annotation[p] =
                    is_filtered(predictions, p) ? filtered_prediction : matched_annotation[p];
            }
        }

        const double min_iou = rule_.min_iou;
        const double* iou = matcher_.iou();
        const std::int64_t* prediction = matcher_.prediction();
        const Rows annotation_rows = run.annotation_rows;
        for (std::size_t a = 0; a < annotation_rows.count; ++a) {
            const std::size_t accepted = iou[a] >= min_iou;
            matched_annotation[count + ((prediction[a] - count) & -accepted)] =
                Row(row_at(annotation_rows, a));
        }
        const std::size_t tp = kernels().add_ious(iou, annotation_rows.count, min_iou, totals.iou);
        totals.tp += tp;
        totals.fn += annotation_rows.count - flagged - tp;
        const bool all_are_counted = !ignored_predictions_.ignored() && !data_.predictions.filtered;
        totals.fp += all_are_counted ? count - tp
                                     : std::count(matched_annotation, matched_annotation + count,
                                                  false_positive);
        scatter(matched_annotation, run.prediction_rows, matched_annotation_);
    }

    Totals totals;

  private:
    const DataSet& data_;
    Rule rule_;
    Row* matched_annotation_;
    IgnoredPredictions ignored_predictions_;
    Matcher matcher_;
    std::optional<Stepper> stepper_;
    Buffer<Row> run_matches_;
};

}  // namespace

Totals match_frames(const DataSet& data, const Rule& rule, Row* matched_annotation, Step* steps) {
    Totals totals;
    for (const Counter& counter : process_runs<Counter>(data, rule, matched_annotation, steps)) {
        totals.tp += counter.totals.tp;
        totals.fp += counter.totals.fp;
        totals.fn += counter.totals.fn;
        totals.iou.high += counter.totals.iou.high;
        totals.iou.low += counter.totals.iou.low;
    }
    return totals;
}

void matched_ious(const Columns& annotations, const Columns& predictions,
                  const Row* matched_annotation, double* ious, int threads) {
    Chunks{predictions.size, 1 << 16}.for_each(
        threads, [&](auto, std::size_t begin, std::size_t end) {
            constexpr std::size_t step = 128;
            Stage a_stage, p_stage;
            Row a_rows[step], p_rows[step], in_order[step];
            double weights[step];
            std::iota(in_order, in_order + step, 0);
            std::fill(ious + begin, ious + end, 0.0);
            for (std::size_t row = begin; row < end;) {
                std::size_t count = 0;
                for (; row < end && count < step; ++row) {
                    a_rows[count] = matched_annotation[row];
                    p_rows[count] = Row(row);
                    count += std::size_t(a_rows[count]) < annotations.size;
                }
                kernels().weigh_pairs(a_stage.load(annotations.coordinates, {a_rows, 0, count}),
                                      p_stage.load(predictions.coordinates, {p_rows, 0, count}),
                                      in_order, in_order, count, weights);
                for (std::size_t i = 0; i < count; ++i) ious[p_rows[i]] = weights[i];
            }
        });
}

}  // namespace boxeval
