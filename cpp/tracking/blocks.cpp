#include "tracking/blocks.hpp"

#include <bit>
#include <utility>

namespace boxeval {
namespace {

constexpr std::size_t kept_edges_per_box = 16;

// Sorts distinct ids that lie close together, as a tracker's do, by a bit for each id in their
// range. It has no branch to mispredict. Returns false for any other ids.
bool sort_by_counting(std::vector<std::pair<std::int64_t, Row>>& entries) {
    constexpr std::size_t most = 512, most_words = 128;
    std::int64_t low = INT64_MAX, high = INT64_MIN;
    for (const auto& [id, row] : entries) low = std::min(low, id), high = std::max(high, id);
    const auto offset = [low](std::int64_t id) { return std::uint64_t(id) - std::uint64_t(low); };
    const std::size_t count = entries.size(), words = offset(high) / 64 + 1;
    if (count > most || words > most_words) return false;
    std::uint64_t bits[most_words], offsets[most];
    std::size_t before[most_words], distinct = 0;
    Row rows[most];
    std::fill_n(bits, words, 0);
    for (std::size_t i = 0; i < count; ++i) {
        offsets[i] = offset(entries[i].first), rows[i] = entries[i].second;
        bits[offsets[i] / 64] |= std::uint64_t{1} << offsets[i] % 64;
    }
    for (std::size_t k = 0; k < words; ++k)
        before[k] = distinct, distinct += std::popcount(bits[k]);
    if (distinct != count) return false;
    for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t word = offsets[i] / 64,
                            below = (std::uint64_t{1} << offsets[i] % 64) - 1;
        entries[before[word] + std::popcount(bits[word] & below)] = {low + std::int64_t(offsets[i]),
                                                                     rows[i]};
    }
    return true;
}

// Lists a frame's rows that take part, in order of their ids.
void list_rows(const Grouping& grouping, std::size_t frame, const bool* filtered,
               const std::int64_t* ids, int role, BlockScratch::Side& side) {
    const Rows rows = grouping.rows(frame, frame + 1);
    auto& by_id = side.by_id;
    by_id.clear();
    for (std::size_t i = 0; i < rows.count; ++i) {
        const std::size_t row = row_at(rows, i);
        if (!is_set(filtered, row)) by_id.emplace_back(ids[row], Row(row));
    }
    const auto is_out_of_order = [](const auto& a, const auto& b) { return a.first >= b.first; };
    if (std::ranges::adjacent_find(by_id, is_out_of_order) == by_id.end()) return;
    if (sort_by_counting(by_id)) return;
    std::ranges::sort(by_id, {}, [](const auto& entry) { return entry.first; });
    const auto twin = std::ranges::adjacent_find(by_id, is_out_of_order);
    if (twin == by_id.end()) return;
    const auto [first, second] = std::minmax(twin[0].second, twin[1].second);
    throw RepeatedId(role, first, second);
}

void list_both(const TrackData& data, std::size_t frame, BlockScratch& scratch) {
    const DataSet& boxes = data.boxes;
    list_rows(boxes.frames.annotations, frame, boxes.annotations.filtered, data.annotation_ids, 0,
              scratch.annotations);
    list_rows(boxes.frames.predictions, frame, boxes.predictions.filtered, data.prediction_ids, 1,
              scratch.predictions);
}

template <class NumberOf>
void number_tracks(BlockScratch::Side& side, NumberOf number_of) {
    Row* tracks = at_least(side.tracks, side.by_id.size());
    for (const auto& [id, row] : side.by_id) *tracks++ = number_of(id);
}

// Areas come from the corners, as TrackEval's do.
const Lanes& staged(const Coordinates& coordinates, BlockScratch::Side& side) {
    const std::size_t count = side.by_id.size();
    Row* rows = at_least(side.rows, count + lane_padding);
    for (std::size_t i = 0; i < count; ++i) rows[i] = side.by_id[i].second;
    const Lanes& lanes = side.stage.load(coordinates, {rows, 0, count});
    for (std::size_t i = 0; coordinates.format != BoxFormat::xyxy && i < count; ++i)
        lanes.area[i] = (lanes.x_max[i] - lanes.x_min[i]) * (lanes.y_max[i] - lanes.y_min[i]);
    return lanes;
}

// Appends the edges of the listed rows, and returns them.
template <class PairOf>
FrameEdges append_edges(const DataSet& data, BlockScratch& scratch, Edges& to, PairOf pair_of) {
    const Lanes& a = staged(data.annotations.coordinates, scratch.annotations);
    const Lanes& p = staged(data.predictions.coordinates, scratch.predictions);
    const Overlaps& found = scratch.overlaps;
    scratch.overlaps.find(a, p, any_overlap);
    const std::size_t first_row = to.starts.size() - 1, first = to.starts.back();
    const std::size_t end = first + found.end(a.size - 1);
    to.starts.resize(first_row + a.size + 1);
    to.row.resize(end + 1), to.column.resize(end), to.pair.resize(end), to.iou.resize(end);
    Row* rows = to.row.data() + first;
    std::fill_n(rows, end - first + 1, 0);
    for (std::size_t row = 0; row < a.size; ++row) {
        to.starts[first_row + row + 1] = std::uint32_t(first + found.end(row));
        ++rows[found.end(row)];
    }
    const Row *a_tracks = scratch.annotations.tracks.data(),
              *p_tracks = scratch.predictions.tracks.data();
    Row row = 0;
    for (std::size_t edge = 0; edge < end - first; ++edge) {
        const Row column = found.column(edge);
        rows[edge] = row += rows[edge];
        to.column[first + edge] = column;
        to.iou[first + edge] = found.weight(edge);
        to.pair[first + edge] = pair_of(a_tracks[row], p_tracks[column]);
    }
    const Graph graph{a.size, p.size, &to.starts[first_row], to.row.data(), to.column.data()};
    return {graph, to.pair.data(), to.iou.data()};
}

}  // namespace

void Edges::clear() {
    starts.assign(1, 0);
    row.clear(), column.clear(), pair.clear(), iou.clear();
}

void Block::scan(const TrackData& data, BlockScratch& scratch) {
    const Frames& frames = data.boxes.frames;
    const std::size_t boxes = frames.boxes_before(end_) - frames.boxes_before(begin_);
    Edges& edges = scratch.edges;
    edges.clear();
    for (std::size_t frame = begin_; frame < end_; ++frame) {
        list_both(data, frame, scratch);
        const auto count_in = [time = frames.frame[frame]](Numbered<Track>& tracks) {
            return [&tracks, time](std::int64_t id) {
                const Row number = tracks.number_of(id, {id, time, time});
                tracks.values[number].last_frame = time;
                ++tracks.values[number].boxes;
                return number;
            };
        };
        number_tracks(scratch.annotations, count_in(annotations));
        number_tracks(scratch.predictions, count_in(predictions));
        if (scratch.annotations.by_id.empty() || scratch.predictions.by_id.empty()) continue;

        if (!keeps_edges_) edges.clear();
        const FrameEdges found = append_edges(data.boxes, scratch, edges, [&](Row a, Row p) {
            return pairs.number_of(key_of(a, p), {a, p});
        });
        live_.push_back({Row(frame), Row(found.rows), Row(found.columns)});
        add_shares(found, data.min_iou, scratch.sums);
        keeps_edges_ &= edges.iou.size() <= kept_edges_per_box * boxes;
        if (!keeps_edges_) checkpoint();
    }
    if (keeps_edges_) edges_ = edges;
}

void Block::add_shares(const FrameEdges& frame, double min_iou, Buffer<double>& sums) {
    double* row_sum = at_least(sums, frame.rows + frame.columns);
    double* column_sum = row_sum + frame.rows;
    std::fill_n(row_sum, frame.rows + frame.columns, 0.0);
    const std::size_t begin = frame.begin(), end = frame.end();
    for (std::size_t edge = begin; edge < end; ++edge) {
        row_sum[frame.row[edge]] += frame.iou[edge];
        column_sum[frame.column[edge]] += frame.iou[edge];
    }
    for (std::size_t edge = begin; edge < end; ++edge) {
        const double iou = frame.iou[edge];
        TrackPair& pair = pairs.values[frame.pair[edge]];
        pair.shares += iou / (column_sum[frame.column[edge]] + row_sum[frame.row[edge]] - iou);
        pair.frames += iou >= min_iou;
    }
}

void Block::find_again(const TrackData& data, std::size_t frame, BlockScratch& scratch) const {
    checkpoint();
    list_both(data, frame, scratch);
    const auto known = [](Row number) {
        if (number < 0) throw InputError("the arrays were changed while they were being scored");
        return number;
    };
    number_tracks(scratch.annotations,
                  [&](std::int64_t id) { return known(annotations.find(id)); });
    number_tracks(scratch.predictions,
                  [&](std::int64_t id) { return known(predictions.find(id)); });
    const LiveFrame& live = *std::ranges::lower_bound(live_, Row(frame), {}, &LiveFrame::index);
    const bool is_as_before = std::cmp_equal(scratch.annotations.by_id.size(), live.rows) &&
                              std::cmp_equal(scratch.predictions.by_id.size(), live.columns);
    known(is_as_before ? 0 : -1);
    scratch.edges.clear();
    append_edges(data.boxes, scratch, scratch.edges,
                 [&](Row a, Row p) { return known(pairs.find(key_of(a, p))); });
}

std::vector<Block> cut_into_blocks(const Frames& frames, std::size_t begin, std::size_t end) {
    std::vector<Block> blocks;
    while (begin < end) {
        const std::size_t full = frames.boxes_before(begin) + block_boxes;
        const std::size_t count = bisect(
            end - begin, [&](std::size_t k) { return frames.boxes_before(begin + k) < full; });
        blocks.emplace_back(begin, begin + count);
        begin += count;
    }
    return blocks;
}

}  // namespace boxeval
