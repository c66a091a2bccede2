#include "matching/repeats.hpp"

#include <tuple>

#include "support/sorting.hpp"

namespace boxeval {
namespace {

class alignas(64) RepeatFinder {
  public:
    RepeatFinder(const DataSet&, bool* repeats) : repeats_(repeats) {}

    void process(const StagedRun& run) {
        const Lanes& boxes = run.annotations;
        // The corners' bits, since a NaN that a caller writes meanwhile must not upset the sort.
        const auto key = [&](std::size_t a) {
            return std::tuple(falling_key(boxes.x_min[a]), falling_key(boxes.y_min[a]),
                              falling_key(boxes.x_max[a]), falling_key(boxes.y_max[a]),
                              boxes.label ? boxes.label[a] : 0);
        };
        for (std::size_t frame = 0; frame < run.frames; ++frame) {
            const FrameSpan span = span_of(run, frame);
            order_.clear();
            for (std::size_t a = span.a_begin; a < span.a_end; ++a) {
                repeats_[row_at(run.annotation_rows, a)] = false;
                if (!is_filtered(boxes, a)) order_.push_back(Row(a));
            }
            if (are_few_and_apart(boxes)) continue;
            std::ranges::sort(order_, {}, [&](Row a) { return std::pair(key(a), a); });
            for (std::size_t i = 1; i < order_.size(); ++i)
                repeats_[row_at(run.annotation_rows, order_[i])] =
                    key(order_[i]) == key(order_[i - 1]);
        }
    }

  private:
    // Most frames are settled by their left edges, which is quicker than sorting.
    bool are_few_and_apart(const Lanes& boxes) const {
        constexpr std::size_t few = 64;
        if (order_.size() > few) return false;
        bool same = false;
        for (std::size_t i = 1; i < order_.size(); ++i) {
            for (std::size_t j = 0; j < i; ++j)
                same |= boxes.x_min[order_[i]] == boxes.x_min[order_[j]];
        }
        return !same;
    }

    bool* repeats_;
    Buffer<Row> order_;
};

}  // namespace

void find_repeats(const DataSet& data, bool* repeats) {
    process_runs<RepeatFinder>(DataSet{data.frames, data.annotations, {}, data.threads}, repeats);
}

}  // namespace boxeval
