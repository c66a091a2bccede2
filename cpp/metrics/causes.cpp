#include "metrics/causes.hpp"

#include <tuple>

#include "metrics/counting.hpp"

namespace boxeval {
namespace {

// Indices count within the run. The edges count within the frame.
class alignas(64) CauseFinder {
  public:
    CauseFinder(const DataSet& data, const CauseSearch& search) : data_(data), search_(search) {}

    void process(const StagedRun& run) {
        run_ = &run;
        of_annotation_.resize(run.annotations.size);
        of_prediction_.resize(run.predictions.size);
        free_from_.resize(run.predictions.size);
        mistaken_for_.assign(run.predictions.size, -1);
        holder_.assign(run.predictions.size, -1);
        for (std::size_t a = 0; a < run.annotations.size; ++a) {
            const std::size_t row = row_at(run.annotation_rows, a);
            of_annotation_[a] = is_set(search_.missed, row) ? Cause::alone : Cause::none;
            if (is_set(data_.annotations.ignore, row) || is_set(data_.annotations.crowd, row))
                filter_out(run.annotations, a);
        }
        for (std::size_t p = 0; p < run.predictions.size; ++p) {
            const std::size_t row = row_at(run.prediction_rows, p);
            const Row matched = search_.matched_annotation[row];
            of_prediction_[p] = matched == false_positive ? Cause::alone : Cause::none;
            free_from_[p] = Cause::assignment;
            if (matched != filtered_prediction) continue;
            free_from_[p] = search_.filtered_by ? search_.filtered_by[row] : Cause::none;
            if (free_from_[p] == Cause::none) filter_out(run.predictions, p);
        }
        for (std::size_t frame = 0; frame < run.frames; ++frame) explain(span_of(run, frame));
        scatter(of_annotation_.data(), run.annotation_rows, search_.of_annotation);
        scatter(of_prediction_.data(), run.prediction_rows, search_.of_prediction);
        scatter(mistaken_for_.data(), run.prediction_rows, search_.mistaken_for);
    }

  private:
    void explain(const FrameSpan& span) {
        Lanes annotations = slice(run_->annotations, span.a_begin, span.a_end);
        Lanes predictions = slice(run_->predictions, span.p_begin, span.p_end);
        if (annotations.size == 0 || predictions.size == 0) return;
        annotations.label = predictions.label = nullptr;
        span_ = span;
        edges_.find(annotations, predictions, std::min(search_.poor_iou, search_.min_iou));
        confusions_.clear();
        hopeful_.clear();
        for (std::size_t a = span.a_begin; a < span.a_end; ++a) look_around(a);

        std::ranges::sort(confusions_);
        for (const auto& [order, a, p] : confusions_) {
            if (of_annotation_[a] == Cause::confusion || mistaken_for_[p] >= 0) continue;
            of_annotation_[a] = of_prediction_[p] = Cause::confusion;
            mistaken_for_[p] = Row(row_at(run_->annotation_rows, a));
        }
        if (hopeful_.empty()) return;
        seen_.resize(std::max(seen_.size(), span.p_end), 0);
        reached_from_.resize(seen_.size());
        for (const Cause cause : {Cause::assignment, Cause::low_score, Cause::outside_region}) {
            ++search_number_;
            for (const Row a : hopeful_)
                if (of_annotation_[a] > cause) augment(a, cause);
        }
    }

    bool differ(std::size_t a, std::size_t p) const {
        return run_->annotations.label && run_->annotations.label[a] != run_->predictions.label[p];
    }

    // Gives the causes that one pair of boxes shows, and notes the pairs that need a closer look.
    void look_around(std::size_t a) {
        const bool missed = of_annotation_[a] != Cause::none;
        const std::size_t row = a - span_.a_begin;
        bool has_hope = false;
        for (std::size_t edge = edges_.begin(row); edge < edges_.end(row); ++edge) {
            const std::size_t p = span_.p_begin + edges_.column(edge);
            const bool fits = edges_.weight(edge) >= search_.min_iou;
            has_hope |= missed && fits && !differ(a, p);
            if (free_from_[p] != Cause::assignment) continue;
            if (search_.matched_annotation[row_at(run_->prediction_rows, p)] ==
                Row(row_at(run_->annotation_rows, a)))
                holder_[p] = Row(a);
            if (fits && missed && of_prediction_[p] != Cause::none && differ(a, p))
                confusions_.emplace_back(-edges_.weight(edge), Row(a), Row(p));
            const Cause cause = !fits          ? Cause::poor_fit
                                : differ(a, p) ? Cause::other_class
                                               : Cause::taken;
            of_prediction_[p] = std::min(of_prediction_[p], cause);
            of_annotation_[a] = std::min(of_annotation_[a], fits ? Cause::taken : cause);
        }
        if (has_hope) hopeful_.push_back(Row(a));
    }

    // Looks for a way to match the miss as well, by moving other annotations to predictions that
    // are free once `cause` is gone. What a failed search has seen is no use to the next.
    void augment(Row miss, Cause cause) {
        checkpoint();
        queue_.assign(1, {miss, -1});
        for (std::size_t next = 0; next < queue_.size(); ++next) {
            const std::size_t a = queue_[next].first, row = a - span_.a_begin;
            for (std::size_t edge = edges_.begin(row); edge < edges_.end(row); ++edge) {
                const std::size_t p = span_.p_begin + edges_.column(edge);
                if (edges_.weight(edge) < search_.min_iou || differ(a, p) ||
                    seen_[p] == search_number_ || free_from_[p] > cause || mistaken_for_[p] >= 0)
                    continue;
                seen_[p] = search_number_;
                reached_from_[p] = Row(next);
                if (holder_[p] >= 0) {
                    queue_.emplace_back(holder_[p], Row(p));
                    continue;
                }
                of_annotation_[miss] = cause;
                of_prediction_[p] = std::min(of_prediction_[p], cause);
                for (Row moved = Row(p); moved >= 0; moved = queue_[reached_from_[moved]].second)
                    holder_[moved] = queue_[reached_from_[moved]].first;
                ++search_number_;
                return;
            }
        }
    }

    const DataSet& data_;
    CauseSearch search_;
    const StagedRun* run_ = nullptr;
    FrameSpan span_{};
    Overlaps edges_;
    Buffer<Cause> of_annotation_, of_prediction_;
    Buffer<Cause> free_from_;  // The cause that must be gone for the prediction to take part.
    Buffer<Row> mistaken_for_, holder_, hopeful_, reached_from_;
    std::vector<std::tuple<double, Row, Row>> confusions_;
    std::vector<std::pair<Row, Row>> queue_;  // Annotations, with the predictions that they hold.
    std::vector<std::uint64_t> seen_;
    std::uint64_t search_number_ = 0;
};

}  // namespace

void find_causes(const DataSet& data, const CauseSearch& search) {
    process_runs<CauseFinder>(data, search);
}

}  // namespace boxeval
