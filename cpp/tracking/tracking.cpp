#include "tracking/tracking.hpp"

#include "tracking/video.hpp"

namespace boxeval {
namespace {

// Returns the number in `whole` of each of a block's tracks.
std::vector<Row> join_tracks(const Numbered<Track>& block, Numbered<Track>& whole) {
    std::vector<Row> numbers;
    for (const Track& track : block.values) {
        numbers.push_back(whole.number_of(track.id, {track.id, track.first_frame, 0}));
        whole.values[numbers.back()].last_frame = track.last_frame;
        whole.values[numbers.back()].boxes += track.boxes;
    }
    return numbers;
}

struct Scored {
    VideoRow totals{};
    std::vector<TrackRow> tracks;
    std::vector<RunRow> runs;
};

// Uses one thread for each of `workers`.
Scored score_video(const TrackData& data, const ByAlpha& alphas, std::size_t begin, std::size_t end,
                   std::span<BlockScratch> workers) {
    const auto for_each = [&](std::size_t tasks, const auto& body) {
        parallel_for(tasks, int(workers.size()),
                     [&](std::size_t task, int worker) { body(task, workers[worker]); });
    };
    Video video;
    video.blocks = cut_into_blocks(data.boxes.frames, begin, end);
    for_each(video.blocks.size(),
             [&](std::size_t k, BlockScratch& scratch) { video.blocks[k].scan(data, scratch); });
    video.join_blocks();

    // CLEAR must take the frames in order, so it starts first and HOTA fills the other cores.
    Scored scored;
    std::vector<HotaMatches> hota(video.blocks.size());
    for_each(hota.size() + 2, [&](std::size_t task, BlockScratch& scratch) {
        if (task == 0) {
            scored.runs = match_clear(data, video, scratch, scored.totals.iou_sum);
        } else if (task == 1) {
            scored.tracks = match_identities(video, scratch.matching);
        } else {
            hota[task - 2] = match_hota(data, video, task - 2, alphas, scratch);
        }
    });
    add_up_hota(video, hota, scored.totals);
    scored.totals.predicted_ids = double(video.predictions.size());
    for (const Track& track : video.predictions) scored.totals.predictions += double(track.boxes);
    return scored;
}

std::vector<Scored> score_videos(const TrackData& data, const ByAlpha& alphas) {
    const Frames& frames = data.boxes.frames;
    const auto& ids = frames.sequence;
    std::vector<std::size_t> starts{0};
    while (starts.back() < frames.size()) {
        starts.push_back(ids.empty()
                             ? frames.size()
                             : std::ranges::upper_bound(ids, ids[starts.back()]) - ids.begin());
    }
    const std::size_t count = starts.size() - 1, boxes = frames.boxes_before(frames.size());
    std::vector<BlockScratch> workers(worker_count(boxes / 8192 + 1, data.boxes.threads));
    const auto is_long = [&](std::size_t k) {
        const std::size_t own = frames.boxes_before(starts[k + 1]) - frames.boxes_before(starts[k]);
        return own > boxes / (4 * workers.size()) && own > 2 * block_boxes;
    };

    // A short video stays in one core's cache, and a long one takes all cores. They go in order, so
    // that the error for bad input does not depend on the number of threads.
    std::vector<Scored> scored(count);
    for (std::size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && !is_long(end)) ++end;
        parallel_for(end - first, int(workers.size()), [&](std::size_t task, int worker) {
            const std::size_t k = first + task;
            scored[k] = score_video(data, alphas, starts[k], starts[k + 1], {&workers[worker], 1});
        });
        if (end < count)
            scored[end] = score_video(data, alphas, starts[end], starts[end + 1], workers);
    }
    return scored;
}

}  // namespace

void Video::join_blocks() {
    Numbered<Track> a_tracks, p_tracks;
    Numbered<TrackPair> joined;
    for (const Block& block : blocks) {
        const std::vector<Row> a_of = join_tracks(block.annotations, a_tracks);
        const std::vector<Row> p_of = join_tracks(block.predictions, p_tracks);
        std::vector<Row>& numbers = pair_of.emplace_back();
        for (const TrackPair& pair : block.pairs.values) {
            const Row a = a_of[pair.annotation], p = p_of[pair.prediction];
            numbers.push_back(joined.number_of(key_of(a, p), {a, p}));
            joined.values[numbers.back()].shares += pair.shares;
            joined.values[numbers.back()].frames += pair.frames;
        }
    }
    annotations = std::move(a_tracks.values);
    predictions = std::move(p_tracks.values);
    pairs = std::move(joined.values);
}

TrackTables evaluate_tracks(const TrackData& data, const ByAlpha& alphas) {
    TrackTables tables;
    for (const Scored& video : score_videos(data, alphas)) {
        for (RunRow run : video.runs) {
            run.track += std::int64_t(tables.tracks.size());
            tables.runs.push_back(run);
        }
        for (TrackRow track : video.tracks) {
            track.video = std::int64_t(tables.videos.size());
            tables.tracks.push_back(track);
        }
        tables.videos.push_back(video.totals);
    }
    return tables;
}

}  // namespace boxeval
