// CLEAR MOT: Bernardin and Stiefelhagen, EURASIP Journal on Image and Video Processing, 2008.
#include <numeric>

#include "tracking/video.hpp"

namespace boxeval {
namespace {

// In a crowd, most overlaps are too small for CLEAR. Leaving them out first saves weighing them.
FrameEdges reaching(double floor, const FrameEdges& all, Edges& kept) {
    const std::size_t begin = all.begin(), end = all.end(), room = end - begin + 1;
    Row* row = at_least(kept.row, room);
    Row* column = at_least(kept.column, room);
    Row* pair = at_least(kept.pair, room);
    double* iou = at_least(kept.iou, room);
    std::uint32_t count = 0;
    for (std::size_t edge = begin; edge < end; ++edge) {
        pair[count] = Row(edge);
        count += all.iou[edge] >= floor;
    }
    std::uint32_t* starts = at_least(kept.starts, all.rows + 1);
    std::fill_n(starts, all.rows + 1, 0);
    for (std::size_t k = 0; k < count; ++k) {
        const Row edge = pair[k];
        row[k] = all.row[edge], column[k] = all.column[edge];
        pair[k] = all.pair[edge], iou[k] = all.iou[edge];
        ++starts[row[k] + 1];
    }
    std::partial_sum(starts, starts + all.rows + 1, starts);
    return {{all.rows, all.columns, starts, row, column}, pair, iou};
}

}  // namespace

std::vector<RunRow> match_clear(const TrackData& data, const Video& video, BlockScratch& scratch,
                                double& iou_sum) {
    constexpr double continuity = 1000;
    struct LastMatch {
        std::int64_t live_frame = -2;
        Row pair = -1;
        std::size_t run = 0;
    };
    std::vector<LastMatch> last_of(video.annotations.size());
    std::vector<Row> followed_by(video.predictions.size(), -1);
    std::vector<RunRow> runs;
    const double floor = data.min_iou - epsilon;
    std::int64_t live_frame = 0;
    double sum = 0;
    Edges candidates;

    for (std::size_t block = 0; block < video.blocks.size(); ++block) {
        checkpoint();
        const Row* pair_of = video.pair_of[block].data();
        const auto match_frame = [&](std::int64_t time, const FrameEdges& all) {
            const FrameEdges frame = reaching(floor, all, candidates);
            const std::uint32_t* chosen = scratch.matching.solve(frame, [&](std::uint32_t edge) {
                const Row pair = pair_of[frame.pair[edge]];
                const LastMatch& last = last_of[video.pairs[pair].annotation];
                const bool goes_on = (last.pair == pair) & (last.live_frame == live_frame - 1);
                return continuity * goes_on + frame.iou[edge];
            });
            for (std::size_t row = 0; row < frame.rows; ++row) {
                if (chosen[row] == BestMatching::unmatched) continue;
                const Row pair = pair_of[frame.pair[chosen[row]]];
                const Row a = video.pairs[pair].annotation, p = video.pairs[pair].prediction;
                LastMatch& last = last_of[a];
                const bool is_unbroken = last.live_frame == live_frame - 1;
                if (last.pair != pair || !is_unbroken) {
                    std::int64_t start = 0;
                    if (last.pair >= 0 && last.pair != pair) start |= RunRow::after_switch;
                    if (last.pair >= 0 && !is_unbroken) start |= RunRow::after_break;
                    if (followed_by[p] >= 0 && followed_by[p] != a) start |= RunRow::after_transfer;
                    followed_by[p] = a;
                    last.run = runs.size();
                    runs.push_back({a, video.predictions[p].id, time, time, 0, start});
                }
                last.pair = pair, last.live_frame = live_frame;
                runs[last.run].last_frame = time;
                ++runs[last.run].matches;
                sum += frame.iou[chosen[row]];
            }
            ++live_frame;
        };
        video.blocks[block].for_each_live_frame(data, scratch, match_frame);
    }
    iou_sum = sum;
    return runs;
}

}  // namespace boxeval
