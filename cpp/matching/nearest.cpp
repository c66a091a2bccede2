#include "matching/nearest.hpp"

namespace boxeval {
namespace {

class alignas(64) NearestFinder {
  public:
    NearestFinder(const DataSet&, double floor, bool only_earlier, const Nearest& same_class,
                  const Nearest& other_class)
        : floor_(floor),
          only_earlier_(only_earlier),
          same_class_(same_class),
          other_class_(other_class) {}

    void process(const StagedRun& run) {
        for (std::size_t p = 0; p < run.predictions.size; ++p) {
            const std::size_t row = row_at(run.prediction_rows, p);
            same_class_.annotation[row] = other_class_.annotation[row] = -1;
            same_class_.iou[row] = other_class_.iou[row] = 0;
        }
        for (std::size_t frame = 0; frame < run.frames; ++frame) search(run, span_of(run, frame));
    }

  private:
    void search(const StagedRun& run, const FrameSpan& span) {
        Lanes annotations = slice(run.annotations, span.a_begin, span.a_end);
        Lanes predictions = slice(run.predictions, span.p_begin, span.p_end);
        if (annotations.size == 0 || predictions.size == 0) return;
        const std::int64_t* a_label = std::exchange(annotations.label, nullptr);
        const std::int64_t* p_label = std::exchange(predictions.label, nullptr);
        edges_.find(annotations, predictions, floor_);
        for (std::size_t a = 0; a < annotations.size; ++a) {
            for (std::size_t edge = edges_.begin(a); edge < edges_.end(a); ++edge) {
                const std::size_t p = edges_.column(edge),
                                  row = row_at(run.prediction_rows, span.p_begin + p);
                const Nearest& nearest =
                    a_label && a_label[a] != p_label[p] ? other_class_ : same_class_;
                if ((only_earlier_ && a >= p) || edges_.weight(edge) <= nearest.iou[row]) continue;
                nearest.annotation[row] = Row(row_at(run.annotation_rows, span.a_begin + a));
                nearest.iou[row] = edges_.weight(edge);
            }
        }
    }

    double floor_;
    bool only_earlier_;
    Nearest same_class_, other_class_;
    Overlaps edges_;
};

}  // namespace

void find_nearest(const DataSet& data, double floor, bool only_earlier, const Nearest& same_class,
                  const Nearest& other_class) {
    process_runs<NearestFinder>(data, floor, only_earlier, same_class, other_class);
}

}  // namespace boxeval
