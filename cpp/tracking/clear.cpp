// CLEAR MOT: Bernardin and Stiefelhagen, EURASIP Journal on Image and Video Processing, 2008.
#include "tracking/video.hpp"

namespace boxeval {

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

    for (std::size_t block = 0; block < video.blocks.size(); ++block) {
        checkpoint();
        const Row* pair_of = video.pair_of[block].data();
        const auto match_frame = [&](std::int64_t time, const FrameEdges& frame) {
            const std::uint32_t* chosen = scratch.matching.solve(frame, [&](std::uint32_t edge) {
                const Row pair = pair_of[frame.pair[edge]];
                const LastMatch& last = last_of[video.pairs[pair].annotation];
                const bool goes_on = (last.pair == pair) & (last.live_frame == live_frame - 1);
                return (continuity * goes_on + frame.iou[edge]) * (frame.iou[edge] >= floor);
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
