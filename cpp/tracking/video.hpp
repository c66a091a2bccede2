// One sequence and class, with the tracks and pairs of its blocks joined.
#pragma once

#include "tracking/tracking.hpp"

namespace boxeval {

struct Video {
    std::vector<Block> blocks;
    std::vector<Track> annotations, predictions;
    std::vector<TrackPair> pairs;
    std::vector<std::vector<Row>> pair_of;  // For each block's pairs, their numbers in `pairs`.

    void join_blocks();
};

// Returns CLEAR's runs in order of their first frame, and adds the IoUs of their matches.
std::vector<RunRow> match_clear(const TrackData& data, const Video& video, BlockScratch& scratch,
                                double& iou_sum);

// Returns the annotated tracks, each with the id that the best matching of ids gives it.
std::vector<TrackRow> match_identities(const Video& video, BestMatching& matching);

// HOTA's matches in one block. A match counts under the highest alpha that it reaches.
struct HotaMatches {
    struct Pair {
        Row pair;
        std::array<Row, alpha_count> matches{};
    };
    std::vector<Pair> pairs;
    ByAlpha iou{};
};

HotaMatches match_hota(const TrackData& data, const Video& video, std::size_t block,
                       const ByAlpha& alphas, BlockScratch& scratch);
void add_up_hota(const Video& video, std::span<const HotaMatches> blocks, VideoRow& totals);

}  // namespace boxeval
