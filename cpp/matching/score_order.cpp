#include "matching/score_order.hpp"

#include <algorithm>
#include <numeric>

namespace boxeval {

const std::int64_t* ScoreOrder::rank(const double* score, const std::int64_t* label,
                                     std::size_t count) {
    std::int64_t* ranks = at_least(ranks_, count + lane_padding);
    if (count <= 96 * kernels().width) {
        kernels().count_ranks(score, label, count, ranks);
        return ranks;
    }
    Row* sorted = at_least(sorted_, count);
    std::iota(sorted, sorted + count, 0);
    std::sort(sorted, sorted + count, [=](Row a, Row b) {
        if (label && label[a] != label[b]) return label[a] < label[b];
        return score[a] != score[b] ? score[a] > score[b] : a < b;
    });
    for (std::size_t i = 0, first = 0; i < count; ++i) {
        if (label && label[sorted[i]] != label[sorted[first]]) first = i;
        ranks[sorted[i]] = std::int64_t(i - first);
    }
    return ranks;
}

const std::int64_t* ScoreOrder::ranks(const Lanes& predictions) {
    return rank(predictions.score, predictions.label, predictions.size);
}

std::span<const Row> ScoreOrder::with_edges(const Lanes& predictions, const Overlaps& edges) {
    Row* active = at_least(active_, predictions.size);
    double* scores = at_least(scores_, predictions.size + lane_padding);
    std::size_t count = 0;
    for (std::size_t p = 0; p < predictions.size; ++p) {
        active[count] = Row(p);
        scores[count] = predictions.score[p];
        count += edges.end(p) > edges.begin(p);
    }
    const std::int64_t* ranks = rank(scores, nullptr, count);
    Row* order = at_least(order_, count);
    for (std::size_t i = 0; i < count; ++i) order[ranks[i]] = active[i];
    return {order, count};
}

}  // namespace boxeval
