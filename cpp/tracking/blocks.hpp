// The first pass over a video: which boxes and which tracks overlap, in blocks of frames.
#pragma once

#include "matching/driver.hpp"
#include "support/integer_map.hpp"
#include "tracking/best_matching.hpp"

namespace boxeval {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr std::size_t block_boxes = 1 << 15;

struct TrackData {
    DataSet boxes;
    const std::int64_t* annotation_ids;
    const std::int64_t* prediction_ids;
    double min_iou;
};

// Thrown for two rows of one side and frame that have the same id.
struct RepeatedId : std::exception {
    RepeatedId(int side, Row first, Row second) : side(side), first(first), second(second) {}

    int side;
    Row first, second;
};

// Values by 64-bit key, numbered in order of first appearance.
template <class T>
class Numbered {
  public:
    // Returns the key's number. A new key gets `value`.
    Row number_of(std::int64_t key, const T& value) {
        const Row known = numbers_.find(key);
        if (known >= 0) return known;
        numbers_.insert(key, Row(values.size()));
        values.push_back(value);
        return Row(values.size() - 1);
    }
    Row find(std::int64_t key) const { return numbers_.find(key); }

    std::vector<T> values;

  private:
    IntegerMap numbers_;
};

struct Track {
    std::int64_t id, first_frame, last_frame, boxes = 0;
};

// An annotated and a predicted track that overlap somewhere.
struct TrackPair {
    Row annotation, prediction;
    double shares = 0;        // HOTA's sum of the pair's shares.
    std::int64_t frames = 0;  // In how many frames it reaches `min_iou`.
};

inline std::int64_t key_of(Row annotation, Row prediction) {
    return std::int64_t{annotation} << 32 | prediction;
}

// The overlapping boxes of consecutive frames. A frame's boxes are in order of their ids, so that
// nothing depends on the order of the input's rows.
struct Edges {
    Buffer<std::uint32_t> starts{};
    Buffer<Row> row, column, pair;
    Buffer<double> iou;

    void clear();
};

// One frame of `Edges`.
struct FrameEdges : Graph {
    const Row* pair;
    const double* iou;
};

// What a worker reuses from frame to frame.
struct alignas(64) BlockScratch {
    struct Side {
        std::vector<std::pair<std::int64_t, Row>> by_id;
        Buffer<Row> rows, tracks;
        Stage stage;
    } annotations, predictions;
    Overlaps overlaps;
    Edges edges;
    Buffer<double> sums;
    BestMatching matching;
};

// Consecutive frames of one video, with numbers of its own for tracks and pairs.
class Block {
  public:
    Block(std::size_t begin, std::size_t end) : begin_(begin), end_(end) {}

    // Fills the tracks and pairs.
    void scan(const TrackData& data, BlockScratch& scratch);

    // Calls visit(frame id, edges) for each frame that has boxes on both sides.
    template <class Visit>
    void for_each_live_frame(const TrackData& data, BlockScratch& scratch, Visit visit) const {
        std::size_t first_row = 0;
        for (const LiveFrame& frame : live_) {
            if (!keeps_edges_) find_again(data, frame.index, scratch);
            const Edges& from = keeps_edges_ ? edges_ : scratch.edges;
            const Graph graph{std::size_t(frame.rows), std::size_t(frame.columns),
                              from.starts.data() + first_row, from.row.data(), from.column.data()};
            visit(data.boxes.frames.frame[frame.index],
                  FrameEdges{graph, from.pair.data(), from.iou.data()});
            first_row += keeps_edges_ ? frame.rows : 0;
        }
    }

    Numbered<Track> annotations, predictions;
    Numbered<TrackPair> pairs;

  private:
    struct LiveFrame {
        Row index, rows, columns;
    };

    void add_shares(const FrameEdges& frame, double min_iou, Buffer<double>& sums);
    void find_again(const TrackData& data, std::size_t frame, BlockScratch& scratch) const;

    std::size_t begin_, end_;
    Buffer<LiveFrame> live_;
    // Edges are kept while they are few for the boxes, so that memory never follows their square.
    bool keeps_edges_ = true;
    Edges edges_;
};

// Cuts one video's frames. Where its blocks end depends on that video alone.
std::vector<Block> cut_into_blocks(const Frames& frames, std::size_t begin, std::size_t end);

}  // namespace boxeval
