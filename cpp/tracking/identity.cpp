// The Identity metrics: Ristani et al., ECCV Workshops, 2016.
#include <numeric>

#include "tracking/video.hpp"

namespace boxeval {

std::vector<TrackRow> match_identities(const Video& video, BestMatching& matching) {
    const std::size_t rows = video.annotations.size();
    std::vector<std::uint32_t> starts(rows + 2);
    for (const TrackPair& pair : video.pairs) starts[pair.annotation + 2] += pair.frames > 0;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Row> row(starts.back()), column(starts.back());
    std::vector<std::int64_t> frames(starts.back());
    for (const TrackPair& pair : video.pairs) {
        if (pair.frames == 0) continue;
        const std::uint32_t edge = starts[pair.annotation + 1]++;
        row[edge] = pair.annotation, column[edge] = pair.prediction, frames[edge] = pair.frames;
    }
    const std::uint32_t* chosen =
        matching.solve({rows, video.predictions.size(), starts.data(), row.data(), column.data()},
                       [&](std::uint32_t edge) { return double(frames[edge]); });

    std::vector<TrackRow> tracks;
    for (const Track& track : video.annotations) {
        const std::uint32_t edge = *chosen++;
        const bool is_paired = edge != BestMatching::unmatched;
        tracks.push_back({0, track.id, track.first_frame, track.last_frame, track.boxes,
                          is_paired ? video.predictions[column[edge]].id : 0,
                          is_paired ? frames[edge] : 0});
    }
    return tracks;
}

}  // namespace boxeval
