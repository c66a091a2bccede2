#include "matching/alignment.hpp"

#include <array>
#include <numeric>

#include "support/hashing.hpp"

namespace boxeval {
namespace {

// Counts the annotations of a frame that some prediction fits. A few of them are enough.
class Finder {
  public:
    explicit Finder(const DataSet& data) : data_(data) {}

    void load_predictions(std::size_t frame) {
        predictions_.load(data_.predictions, data_.frames.predictions.rows(frame, frame + 1));
    }

    Rows annotations_of(std::size_t frame) const {
        Rows rows = data_.frames.annotations.rows(frame, frame + 1);
        rows.count = std::min(rows.count, most_annotations);
        return rows;
    }

    std::size_t count_found(std::size_t frame) {
        const Lanes& annotations = annotations_.load(data_.annotations, annotations_of(frame));
        const std::array<Row, 2> a_starts{0, Row(annotations.size)};
        const std::array<Row, 2> p_starts{0, Row(predictions_.lanes().size)};
        std::array<std::int64_t, most_annotations + lane_padding> best{};
        std::array<double, most_annotations + lane_padding> iou{};
        kernels().best_predictions(
            {annotations, predictions_.lanes(), a_starts.data(), p_starts.data(), 1}, 0.5, false,
            best.data(), iou.data());
        return std::count_if(iou.begin(), iou.begin() + annotations.size,
                             [](double value) { return value > 0; });
    }

  private:
    static constexpr std::size_t most_annotations = 16;

    const DataSet& data_;
    Stage annotations_, predictions_;
};

bool has_boxes(const Grouping& side, std::size_t frame) {
    return side.starts[frame + 1] > side.starts[frame];
}

// Whether frame `index + 1` is the very next frame of the same sequence.
bool is_followed(const Frames& frames, std::size_t index) {
    return index + 1 < frames.size() && frames.frame[index] != INT64_MAX &&
           frames.frame[index + 1] == frames.frame[index] + 1 &&
           (frames.sequence.empty() || frames.sequence[index + 1] == frames.sequence[index]);
}

Span span_between(const Frames& frames, const Grouping& side, std::size_t begin, std::size_t end) {
    Span span;
    for (std::size_t i = begin; i < end; ++i) span.frames += has_boxes(side, i);
    if (span.frames == 0) return span;
    while (!has_boxes(side, begin)) ++begin;
    while (!has_boxes(side, end - 1)) --end;
    span.first = frames.frame[begin], span.last = frames.frame[end - 1];
    std::uint64_t step = 0;
    for (std::size_t i = begin; i < end && step != 1; ++i) {
        if (has_boxes(side, i))
            step = std::gcd(step, std::uint64_t(frames.frame[i]) - std::uint64_t(span.first));
    }
    span.step = step > INT64_MAX ? 1 : std::int64_t(step);
    return span;
}

}  // namespace

bool clearly_fits(const DataSet& data, bool are_numbered, bool is_all) {
    constexpr std::size_t most_frames = 128, lead = 8;
    // Steps of a large prime visit every frame once, in an order that is spread over the data.
    constexpr std::size_t stride = 2654435761;
    const Frames& frames = data.frames;
    Finder finder(data);
    std::size_t visited = 0, annotations = 0, found = 0, earlier = 0, later = 0;
    for (std::size_t visit = 0; visit < std::min(most_frames, frames.size()); ++visit) {
        const std::size_t frame = (visit * stride + frames.size() / 2) % frames.size();
        const bool has_earlier = are_numbered && frame > 0 && is_followed(frames, frame - 1);
        const bool has_later = are_numbered && is_followed(frames, frame);
        // A neighbour without annotations may only have been skipped, so it says nothing.
        if (!has_boxes(frames.predictions, frame) || !has_boxes(frames.annotations, frame) ||
            (has_earlier && !has_boxes(frames.annotations, frame - 1)) ||
            (has_later && !has_boxes(frames.annotations, frame + 1))) {
            continue;
        }
        finder.load_predictions(frame);
        annotations += finder.annotations_of(frame).count;
        found += finder.count_found(frame);
        earlier += has_earlier ? finder.count_found(frame - 1) : 0;
        later += has_later ? finder.count_found(frame + 1) : 0;
        // A lead guards against luck, which plays no part once all frames have been seen.
        const std::size_t needed = is_all && ++visited == frames.size() ? 0 : lead;
        if (2 * found >= annotations && 2 * found >= 2 * needed + 3 * std::max(earlier, later))
            return true;
    }
    return false;
}

SequenceSpans find_spans(const Frames& frames) {
    SequenceSpans found;
    for (std::size_t begin = 0, end = 0; begin < frames.size(); begin = end) {
        const auto& ids = frames.sequence;
        end = ids.empty()
                  ? frames.size()
                  : std::upper_bound(ids.begin() + begin, ids.end(), ids[begin]) - ids.begin();
        found.sequence.push_back(ids.empty() ? 0 : ids[begin]);
        for (const Grouping* side : {&frames.annotations, &frames.predictions})
            found.spans.push_back(span_between(frames, *side, begin, end));
    }
    return found;
}

DrawnFrames draw_frames(const std::int64_t* sequence, std::span<const std::int64_t> frame,
                        std::int64_t limit) {
    constexpr int block_bits = 2;
    DrawnFrames drawn;
    for (std::size_t i = 0; i < frame.size(); ++i) {
        const auto priority = [&](std::uint64_t number) {
            return std::int64_t{hash_of(sequence ? sequence[i] : 0, number >> block_bits)};
        };
        const auto number = std::uint64_t(frame[i]);
        const std::int64_t nearby = std::min(priority(number - 1), priority(number + 1));
        if (nearby >= limit) continue;
        drawn.index.push_back(Row(i));
        drawn.priority.push_back(nearby);
        drawn.priority.push_back(priority(number));
    }
    return drawn;
}

}  // namespace boxeval
