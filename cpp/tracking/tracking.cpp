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

std::vector<Video> videos_of(std::span<const Block> blocks) {
    std::vector<Video> videos(blocks.empty() ? 0 : blocks.back().video + 1);
    for (const Block& block : blocks) {
        auto& own = videos[block.video].blocks;
        own = {own.empty() ? &block : own.data(), own.size() + 1};
    }
    return videos;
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
    const Frames& frames = data.boxes.frames;
    std::vector<Block> blocks = cut_into_blocks(frames);
    std::vector<Video> videos = videos_of(blocks);
    const std::size_t count = videos.size();
    const int threads =
        worker_count(frames.boxes_before(frames.size()) / 8192 + 1, data.boxes.threads);
    std::vector<BlockScratch> scratch(threads);
    parallel_for(blocks.size(), threads,
                 [&](std::size_t k, int worker) { blocks[k].scan(data, scratch[worker]); });
    parallel_for(count, threads, [&](std::size_t k, int) { videos[k].join_blocks(); });

    // CLEAR must take a video's frames in order, so it starts first and HOTA fills the other cores.
    TrackTables tables;
    tables.videos.assign(count, VideoRow{});
    std::vector<std::vector<RunRow>> runs(count);
    std::vector<std::vector<TrackRow>> tracks(count);
    std::vector<HotaMatches> hota(blocks.size());
    parallel_for(count + blocks.size(), threads, [&](std::size_t task, int worker) {
        if (task < count) {
            runs[task] =
                match_clear(data, videos[task], scratch[worker], tables.videos[task].iou_sum);
            tracks[task] = match_identities(videos[task], scratch[worker].matching);
            return;
        }
        const Block& block = blocks[task - count];
        const Video& video = videos[block.video];
        hota[task - count] =
            match_hota(data, video, &block - video.blocks.data(), alphas, scratch[worker]);
    });
    parallel_for(count, threads, [&](std::size_t k, int) {
        const Video& video = videos[k];
        VideoRow& totals = tables.videos[k];
        add_up_hota(video, {&hota[video.blocks.data() - blocks.data()], video.blocks.size()},
                    totals);
        totals.predicted_ids = double(video.predictions.size());
        for (const Track& track : video.predictions) totals.predictions += double(track.boxes);
    });

    for (std::size_t k = 0; k < count; ++k) {
        for (RunRow run : runs[k]) {
            run.track += std::int64_t(tables.tracks.size());
            tables.runs.push_back(run);
        }
        for (TrackRow track : tracks[k]) {
            track.video = std::int64_t(k);
            tables.tracks.push_back(track);
        }
    }
    return tables;
}

}  // namespace boxeval
