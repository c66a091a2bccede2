// Processes a data set on several threads, in runs of frames that fit the cache.
#pragma once

#include <string>

#include "matching/frames.hpp"
#include "matching/overlaps.hpp"
#include "support/bisect.hpp"
#include "support/errors.hpp"
#include "support/parallel.hpp"
#include "support/staging.hpp"

namespace boxeval {

struct DataSet {
    const Frames& frames;
    Columns annotations;
    Columns predictions;
    int threads;
};

// One frame's index ranges within the staged boxes of its run.
struct FrameSpan {
    std::size_t a_begin, a_end, p_begin, p_end;
};

inline FrameSpan span_of(const FrameRun& run, std::size_t frame) {
    const auto at = [](const Row* starts, std::size_t i) {
        return std::size_t(starts[i] - starts[0]);
    };
    return {at(run.annotation_starts, frame), at(run.annotation_starts, frame + 1),
            at(run.prediction_starts, frame), at(run.prediction_starts, frame + 1)};
}

struct StagedRun : FrameRun {
    Rows annotation_rows;
    Rows prediction_rows;
    Stage* annotation_stage;
};

// A run is one frame, or as many small frames as fit the cache.
inline std::size_t end_of_run(const Frames& frames, std::size_t begin, std::size_t last) {
    constexpr std::size_t run_boxes = 320;
    const std::size_t full = frames.boxes_before(begin) + run_boxes;
    std::size_t end = begin;
    while (end < last && frames.boxes_before(end + 1) <= full &&
           !is_large_frame(frames.annotations.rows(end, end + 1).count,
                           frames.predictions.rows(end, end + 1).count)) {
        ++end;
    }
    return std::max(end, begin + 1);
}

// Calls `process(run)` on one `Worker` per thread, and returns the workers. Which worker gets which
// run varies, so for repeatable results a worker may only write its run's rows and sum integers.
template <class Worker, class... Arguments>
std::vector<Worker> process_runs(const DataSet& data, const Arguments&... arguments) {
    const Frames& frames = data.frames;
    const std::size_t boxes = frames.boxes_before(frames.size());
    const Chunks tasks{boxes,
                       boxes < 16384 ? 16384 : std::clamp<std::size_t>(boxes / 64, 4096, 65536)};
    const auto first_frame = [&](std::size_t box) {
        return bisect(frames.size(),
                      [&](std::size_t frame) { return frames.boxes_before(frame) < box; });
    };

    struct alignas(64) Stages {
        Stage annotations, predictions;
    };
    std::vector<Stages> stages(worker_count(tasks.size(), data.threads));
    std::vector<Worker> workers;
    workers.reserve(stages.size());
    while (workers.size() < stages.size()) workers.emplace_back(data, arguments...);

    parallel_for(tasks.size(), int(workers.size()), [&](std::size_t task, int worker) {
        const std::size_t last = first_frame(tasks.end(task));
        for (std::size_t begin = first_frame(tasks.begin(task)), end = 0; begin < last;
             begin = end) {
            end = end_of_run(frames, begin, last);
            const Rows a_rows = frames.annotations.rows(begin, end);
            const Rows p_rows = frames.predictions.rows(begin, end);
            Stages& stage = stages[worker];
            StagedRun run{
                {stage.annotations.load(data.annotations, a_rows),
                 stage.predictions.load(data.predictions, p_rows),
                 &frames.annotations.starts[begin], &frames.predictions.starts[begin], end - begin},
                a_rows,
                p_rows,
                &stage.annotations};
            fetch_following(data.annotations, a_rows);
            fetch_following(data.predictions, p_rows);
            try {
                workers[worker].process(run);
            } catch (const InputError& error) {
                // A frame that is too large is always alone in its run.
                throw InputError("the frame of prediction row " +
                                 std::to_string(row_at(p_rows, 0)) + ": " + error.what());
            }
        }
    });
    return workers;
}

}  // namespace boxeval
