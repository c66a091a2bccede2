// CLEAR, Identity and HOTA, for each video. docs/tracking.md defines them.
#pragma once

#include <array>
#include <span>

#include "tracking/blocks.hpp"

namespace boxeval {

constexpr std::size_t alpha_count = 19;
using ByAlpha = std::array<double, alpha_count>;

// These three are read by NumPy as rows of numbers.
struct TrackRow {
    std::int64_t video, id, first_frame, last_frame, boxes;
    std::int64_t identity, identity_frames;  // The id that Identity pairs it with, and its IDTP.
};

// CLEAR's matches of one pair of ids in consecutive live frames.
struct RunRow {
    enum Start : std::int64_t { after_switch = 1, after_break = 2, after_transfer = 4 };

    std::int64_t track;  // The annotation's `TrackRow`.
    std::int64_t prediction, first_frame, last_frame, matches, start;
};

struct VideoRow {
    double predictions, predicted_ids, iou_sum;
    // Over HOTA's true pairs: their number, and the sums of their IoU, AssA, AssRe and AssPr.
    ByAlpha tp, iou, accuracy, recall, precision;
};

struct TrackTables {
    Buffer<VideoRow> videos;
    Buffer<TrackRow> tracks;
    Buffer<RunRow> runs;
};

TrackTables evaluate_tracks(const TrackData& data, const ByAlpha& alphas);

}  // namespace boxeval
