// HOTA: Luiten et al., International Journal of Computer Vision 129, 2021.
#include <numeric>

#include "tracking/video.hpp"

namespace boxeval {
namespace {

// Returns how many of the evenly spaced alphas an IoU reaches.
std::size_t alphas_reached(double iou, const ByAlpha& alphas) {
    const auto nearest =
        std::size_t(std::clamp(iou * (alpha_count + 1) - 0.5, 0.0, alpha_count - 1.0));
    return nearest + (iou >= alphas[nearest] - epsilon);
}

}  // namespace

HotaMatches match_hota(const TrackData& data, const Video& video, std::size_t block,
                       const ByAlpha& alphas, BlockScratch& scratch) {
    const std::vector<Row>& pair_of = video.pair_of[block];
    std::vector<double> alignment;
    alignment.reserve(pair_of.size());
    for (const Row number : pair_of) {
        const TrackPair& pair = video.pairs[number];
        const auto boxes =
            video.annotations[pair.annotation].boxes + video.predictions[pair.prediction].boxes;
        alignment.push_back(pair.shares / (double(boxes) - pair.shares));
    }

    HotaMatches found;
    std::vector<Row> entry_of(pair_of.size(), -1);
    video.blocks[block].for_each_live_frame(data, scratch, [&](auto, const FrameEdges& frame) {
        const std::uint32_t* chosen = scratch.matching.solve(frame, [&](std::uint32_t edge) {
            return alignment[frame.pair[edge]] * frame.iou[edge];
        });
        for (std::size_t row = 0; row < frame.rows; ++row) {
            if (chosen[row] == BestMatching::unmatched) continue;
            const double iou = frame.iou[chosen[row]];
            const std::size_t reached = alphas_reached(iou, alphas);
            if (reached == 0) continue;
            const Row pair = frame.pair[chosen[row]];
            if (entry_of[pair] < 0) {
                entry_of[pair] = Row(found.pairs.size());
                found.pairs.push_back({pair_of[pair]});
            }
            ++found.pairs[entry_of[pair]].matches[reached - 1];
            found.iou[reached - 1] += iou;
        }
    });
    return found;
}

void add_up_hota(const Video& video, std::span<const HotaMatches> blocks, VideoRow& totals) {
    Numbered<HotaMatches::Pair> joined;
    for (const HotaMatches& block : blocks) {
        for (const HotaMatches::Pair& own : block.pairs) {
            const Row number = joined.number_of(own.pair, {own.pair});
            for (std::size_t k = 0; k < alpha_count; ++k)
                joined.values[number].matches[k] += own.matches[k];
        }
        for (std::size_t k = 0; k < alpha_count; ++k) totals.iou[k] += block.iou[k];
    }
    for (std::size_t k = alpha_count - 1; k-- > 0;) totals.iou[k] += totals.iou[k + 1];
    for (const HotaMatches::Pair& each : joined.values) {
        const auto a_boxes = double(video.annotations[video.pairs[each.pair].annotation].boxes);
        const auto p_boxes = double(video.predictions[video.pairs[each.pair].prediction].boxes);
        ByAlpha matches{};
        std::inclusive_scan(each.matches.rbegin(), each.matches.rend(), matches.rbegin());
        for (std::size_t k = 0; k < alpha_count; ++k) {
            const double squared = matches[k] * matches[k];
            totals.tp[k] += matches[k];
            totals.accuracy[k] += squared / (a_boxes + p_boxes - matches[k]);
            totals.recall[k] += squared / a_boxes;
            totals.precision[k] += squared / p_boxes;
        }
    }
}

}  // namespace boxeval
