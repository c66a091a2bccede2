#include "metrics/ratios.hpp"

namespace boxeval {
namespace {

void add_class(std::span<const Row> rows, double annotations, const RatioQuery& query,
               const Buffer<std::uint8_t>& is_true, double* sums) {
    const std::size_t points = query.scores.size();
    const auto score_of = [&](std::size_t rank) { return value_at(query.score, rows[rank]); };
    std::size_t kept = 0, tp = 0;
    for (std::size_t point = points; point-- > 0;) {
        const double threshold = query.scores[point];
        // Doubling steps find the end with few looks at the scores, which lie all over memory.
        std::size_t reach = 1;
        while (kept + reach <= rows.size() && score_of(kept + reach - 1) >= threshold) reach *= 2;
        const std::size_t from = kept + reach / 2,
                          open = std::min(kept + reach - 1, rows.size()) - from;
        const std::size_t end =
            from + bisect(open, [&](std::size_t i) { return score_of(from + i) >= threshold; });
        for (; kept < end; ++kept) tp += is_true[rows[kept]];

        double precision = kept ? double(tp) / double(kept) : 1, recall = double(tp) / annotations;
        if (kept > 0 && kept < rows.size()) {
            const double above = score_of(kept - 1),
                         along = (above - threshold) / (above - score_of(kept));
            const auto next = double(tp + is_true[rows[kept]]);
            precision += along * (next / double(kept + 1) - precision);
            recall += along * (next / annotations - recall);
        }
        sums[point] += precision;
        sums[points + point] += recall;
        sums[2 * points + point] += recall > 0 ? 2 * precision * recall / (precision + recall) : 0;
    }
}

}  // namespace

void mean_ratios_at(const Ranking& ranking, const RatioQuery& query, double* means, int threads) {
    // One byte per prediction is looked up several times faster than its flags.
    Buffer<std::uint8_t> is_true(ranking.of_rows);
    Chunks{is_true.size()}.for_each(threads, [&](auto, std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row)
            is_true[row] = query.match_flags[row].tp & 1;
    });

    // Chunks are summed in order, so that the sum does not depend on the number of threads.
    const std::size_t classes = query.classes.size(), size = 3 * query.scores.size();
    const Chunks chunks{classes, std::max<std::size_t>(classes / 64, 8)};
    std::vector<double> sums(chunks.size() * size);
    chunks.for_each(threads, [&](std::size_t chunk, std::size_t begin, std::size_t end) {
        for (std::size_t index = begin; index < end; ++index) {
            const std::span<const Row> rows = ranking.of_class(query.classes[index]);
            if (!rows.empty())
                add_class(rows, double(query.annotations[index]), query, is_true,
                          &sums[chunk * size]);
        }
    });
    std::fill_n(means, size, 0.0);
    for (std::size_t i = 0; i < sums.size(); ++i) means[i % size] += sums[i] / double(classes);
}

}  // namespace boxeval
