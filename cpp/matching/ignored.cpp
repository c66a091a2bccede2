#include "matching/ignored.hpp"

namespace boxeval {
namespace {

bool may_have_flag(const bool* flags, const Rows& rows) {
    if (!flags || rows.listed) return flags != nullptr;
    unsigned char any = 0;
    for (std::size_t i = 0; i < rows.count; ++i)
        any |= reinterpret_cast<const unsigned char*>(flags)[rows.first + i];
    return any != 0;
}

}  // namespace

std::size_t IgnoredPredictions::apply(const DataSet& data, const StagedRun& run, double min_iou) {
    const Columns& annotations = data.annotations;
    any_ = data.predictions.ignore || may_have_flag(annotations.ignore, run.annotation_rows) ||
           may_have_flag(annotations.crowd, run.annotation_rows);
    if (!any_) return 0;
    std::uint8_t* ignored = at_least(ignored_, run.predictions.size + 1);
    std::fill_n(ignored, run.predictions.size, 0);
    for (std::size_t p = 0; data.predictions.ignore && p < run.predictions.size; ++p) {
        ignored[p] = is_set(data.predictions.ignore, row_at(run.prediction_rows, p));
    }

    std::size_t flagged = 0;
    for (std::size_t frame = 0; frame < run.frames; ++frame) {
        const FrameSpan span = span_of(run, frame);
        flagged_rows_.clear();
        for (std::size_t a = span.a_begin; a < span.a_end; ++a) {
            const std::size_t row = row_at(run.annotation_rows, a);
            if (!is_set(annotations.ignore, row) && !is_set(annotations.crowd, row)) continue;
            flagged_rows_.push_back(Row(row));
            filter_out(run.annotations, a);
        }
        if (flagged_rows_.empty()) continue;
        flagged += flagged_rows_.size();
        const Rows rows{flagged_rows_.data(), 0, flagged_rows_.size()};
        flagged_.load(annotations, rows);
        flagged_.mark_crowds(annotations, rows);
        edges_.find(slice(run.predictions, span.p_begin, span.p_end), flagged_.lanes(), min_iou);
        for (std::size_t p = 0; p < span.p_end - span.p_begin; ++p) {
            ignored[span.p_begin + p] |= edges_.end(p) > edges_.begin(p);
        }
    }
    return flagged;
}

}  // namespace boxeval
