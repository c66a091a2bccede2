#include "metrics/causes.hpp"

#include <tuple>

#include "metrics/counting.hpp"

namespace boxeval {
namespace {

class alignas(64) CauseFinder {
  public:
    CauseFinder(const DataSet& data, const CauseSearch& search) : data_(data), search_(search) {}

    void process(const StagedRun& run) {
        of_annotation_.resize(run.annotations.size);
        of_prediction_.resize(run.predictions.size);
        mistaken_for_.assign(run.predictions.size, -1);
        confusions_.clear();
        for (std::size_t a = 0; a < run.annotations.size; ++a) {
            const std::size_t row = row_at(run.annotation_rows, a);
            of_annotation_[a] = is_set(search_.missed, row) ? Cause::alone : Cause::none;
            if (is_set(data_.annotations.ignore, row) || is_set(data_.annotations.crowd, row))
                filter_out(run.annotations, a);
        }
        for (std::size_t p = 0; p < run.predictions.size; ++p) {
            const Row matched_annotation =
                search_.matched_annotation[row_at(run.prediction_rows, p)];
            of_prediction_[p] = matched_annotation == false_positive ? Cause::alone : Cause::none;
            if (matched_annotation == filtered_prediction) filter_out(run.predictions, p);
        }
        for (std::size_t frame = 0; frame < run.frames; ++frame) explain(run, span_of(run, frame));
        pair_confusions(run);
        scatter(of_annotation_.data(), run.annotation_rows, search_.of_annotation);
        scatter(of_prediction_.data(), run.prediction_rows, search_.of_prediction);
        scatter(mistaken_for_.data(), run.prediction_rows, search_.mistaken_for);
    }

  private:
    void explain(const StagedRun& run, const FrameSpan& span) {
        Lanes annotations = slice(run.annotations, span.a_begin, span.a_end);
        Lanes predictions = slice(run.predictions, span.p_begin, span.p_end);
        if (annotations.size == 0 || predictions.size == 0) return;
        annotations.label = predictions.label = nullptr;
        edges_.find(annotations, predictions, std::min(search_.poor_iou, search_.min_iou));

        const std::int64_t *a_label = run.annotations.label, *p_label = run.predictions.label;
        for (std::size_t row = 0; row < annotations.size; ++row) {
            const std::size_t a = span.a_begin + row;
            const bool missed = of_annotation_[a] != Cause::none;
            for (std::size_t edge = edges_.begin(row); edge < edges_.end(row); ++edge) {
                const std::size_t p = span.p_begin + edges_.column(edge);
                if (!missed && of_prediction_[p] == Cause::none) continue;
                Cause cause = Cause::poor_fit;
                if (edges_.weight(edge) >= search_.min_iou) {
                    const bool differ = a_label && p_label && a_label[a] != p_label[p];
                    cause = differ ? Cause::wrong_class
                                   : (missed ? Cause::assignment : Cause::duplicate);
                    if (differ && missed && of_prediction_[p] != Cause::none)
                        confusions_.emplace_back(-edges_.weight(edge), Row(a), Row(p));
                }
                of_annotation_[a] = std::min(of_annotation_[a], cause);
                of_prediction_[p] = std::min(of_prediction_[p], cause);
            }
        }
    }

    void pair_confusions(const StagedRun& run) {
        std::ranges::sort(confusions_);
        taken_.assign(run.annotations.size, 0);
        for (const auto& [order, a, p] : confusions_) {
            if (taken_[a] || mistaken_for_[p] >= 0) continue;
            taken_[a] = 1;
            mistaken_for_[p] = Row(row_at(run.annotation_rows, a));
        }
    }

    const DataSet& data_;
    CauseSearch search_;
    Overlaps edges_;
    Buffer<Cause> of_annotation_, of_prediction_;
    Buffer<Row> mistaken_for_;
    Buffer<std::uint8_t> taken_;
    std::vector<std::tuple<double, Row, Row>> confusions_;
};

}  // namespace

void find_causes(const DataSet& data, const CauseSearch& search) {
    process_runs<CauseFinder>(data, search);
}

}  // namespace boxeval
