#include "metrics/precision.hpp"

#include <bit>
#include <cstring>

#include "support/sorting.hpp"

namespace boxeval {
namespace {

using Word = std::uint64_t;

// Transposes two 64 x 64 bit matrices, `tp` and `fp`: bit i of word j moves to bit j of word i.
void transpose_bits(MatchFlags (&rows)[64]) {
    using Pair = Word __attribute__((vector_size(16)));
    Pair words[64];
    for (std::size_t i = 0; i < 64; ++i) words[i] = Pair{rows[i].tp, rows[i].fp};
    Word mask = 0xffffffff;
#pragma GCC unroll 6
    for (std::size_t step = 32; step > 0; step /= 2, mask ^= mask << step) {
#pragma GCC unroll 32
        for (std::size_t k = 0; k < 32; ++k) {
            const std::size_t i = k / step * 2 * step + k % step;
            const Pair swapped = ((words[i] >> step) ^ words[i + step]) & mask;
            words[i] ^= swapped << step;
            words[i + step] ^= swapped;
        }
    }
    for (std::size_t i = 0; i < 64; ++i) rows[i] = {words[i][0], words[i][1]};
}

// One class's ranked predictions as bit maps: a TP and an FP map per setting, and one map per cap.
struct alignas(64) BitMaps {
    std::size_t words = 0;
    Buffer<MatchFlags> by_setting;
    Buffer<Word> under_cap;
};

Word ranks_below(const Row (&ranks)[64], std::int64_t cap) {
    const auto limit = Row(std::clamp<std::int64_t>(cap, 0, std::numeric_limits<Row>::max()));
    std::uint8_t flags[64];
    for (std::size_t i = 0; i < 64; ++i) flags[i] = ranks[i] < limit;
    Word bits = 0;
    for (std::size_t byte = 0; byte < 8; ++byte) {
        Word eight;
        std::memcpy(&eight, flags + 8 * byte, 8);
        bits |= (eight * 0x0102040810204080 >> 56) << 8 * byte;  // Gathers each byte's low bit.
    }
    return bits;
}

void map_bits(std::span<const Row> rows, const PrecisionQuery& query,
              std::span<const std::int64_t> caps, BitMaps& maps, int threads) {
    constexpr std::size_t fetch_ahead = 32;
    const std::size_t words = maps.words = (rows.size() + 63) / 64;
    MatchFlags* by_setting = at_least(maps.by_setting, words * query.settings);
    Word* under_cap = at_least(maps.under_cap, words * caps.size());
    Chunks{words, 512}.for_each(threads, [&](auto, std::size_t begin, std::size_t end) {
        for (std::size_t word = begin; word < end; ++word) {
            const std::size_t first = 64 * word,
                              length = std::min<std::size_t>(64, rows.size() - first);
            MatchFlags chunk[64];
            Row ranks[64] = {};
            std::fill(chunk + length, chunk + 64, MatchFlags{0, 0});
            std::fill(ranks + length, ranks + 64, std::numeric_limits<Row>::max());
            for (std::size_t i = 0; i < length; ++i) {
                const Row row = rows[first + i],
                          later = rows[std::min(first + i + fetch_ahead, rows.size() - 1)];
                __builtin_prefetch(&query.match_flags[later]);
                chunk[i] = query.match_flags[row];
                if (!query.rank) continue;
                __builtin_prefetch(query.rank + later);
                ranks[i] = query.rank[row];
            }
            transpose_bits(chunk);
            for (std::size_t s = 0; s < query.settings; ++s)
                by_setting[s * words + word] = chunk[s];
            for (std::size_t c = 0; c < caps.size(); ++c)
                under_cap[c * words + word] = ranks_below(ranks, caps[c]);
        }
    });
}

// One class's predictions under one setting and cap.
struct ClassBits {
    const MatchFlags* match_flags;
    const Word* members;
    std::size_t words;

    std::int64_t count(Settings MatchFlags::* kind) const {
        std::int64_t total = 0;
        for (std::size_t word = 0; word < words; ++word)
            total += std::popcount(match_flags[word].*kind & members[word]);
        return total;
    }
};

// Returns the fewest true positives whose recall, computed in floating point, reaches `recall`.
std::int64_t needed_for(double recall, std::int64_t annotations) {
    const auto total = double(annotations);
    auto needed = std::int64_t(std::min(std::max(0.0, recall), 2.0) * total);
    while (needed > 0 && double(needed - 1) / total >= recall) --needed;
    while (needed <= annotations && double(needed) / total < recall) ++needed;
    return needed;
}

// Only a true positive can raise precision, so the envelope visits only those, from last to first.
// `needed` must be ascending. `position` receives the rank at which each recall is reached, or -1.
// Returns the sum of the envelope over the true positives.
double sample(const ClassBits& class_bits, std::span<const std::int64_t> needed, double guard,
              double* precision, std::int64_t* position) {
    std::int64_t tp = class_bits.count(&MatchFlags::tp), fp = class_bits.count(&MatchFlags::fp),
                 first = -1;
    std::size_t open = needed.size();
    for (; open > 0 && needed[open - 1] > tp; --open)
        precision[open - 1] = 0, position[open - 1] = -1;
    double best = 0, sum = 0;
    for (std::size_t word = class_bits.words; word-- > 0;) {
        const Word members = class_bits.members[word],
                   fp_bits = class_bits.match_flags[word].fp & members;
        Word tp_bits = class_bits.match_flags[word].tp & members;
        if (members) first = std::int64_t(64 * word) + std::countr_zero(members);
        fp -= std::popcount(fp_bits);
        const std::int64_t before = tp - std::popcount(tp_bits);
        const bool no_sample_here = open == 0 || needed[open - 1] <= before;
        if (no_sample_here && double(tp) < best * double(tp + fp) * (1 - 1e-12)) {
            sum += best * double(tp - before);
            tp_bits = 0;
        }
        for (; tp_bits; --tp) {
            const int bit = 63 - std::countl_zero(tp_bits);
            tp_bits ^= Word{1} << bit;
            const std::int64_t counted = tp + fp + std::popcount(fp_bits & ((Word{1} << bit) - 1));
            best = std::max(best, double(tp) / (double(counted) + guard));
            sum += best;
            for (; open > 0 && needed[open - 1] == tp; --open) {
                precision[open - 1] = best, position[open - 1] = std::int64_t(64 * word) + bit;
            }
        }
        tp = before;
    }
    for (; open > 0; --open) precision[open - 1] = best, position[open - 1] = first;
    return sum;
}

// Fills the tables' entries for the class at `index` in `query.classes`.
void sample_class(const Ranking& ranking, const PrecisionQuery& query,
                  const PrecisionTables& tables, std::span<const std::int64_t> caps,
                  std::size_t index, BitMaps& maps, int threads) {
    const std::size_t k = query.classes[index], recalls = query.recalls.size();
    const std::span<const Row> rows = ranking.of_class(k);
    map_bits(rows, query, caps, maps, threads);

    const Chunks tasks{query.settings, threads == 1 ? query.settings + 1 : 1};
    tasks.for_each(threads, [&](auto, std::size_t begin, std::size_t end) {
        std::vector<std::int64_t> needed(recalls), position(recalls);
        std::int64_t needed_of = 0;
        for (std::size_t s = begin; s < end; ++s) {
            const std::size_t cell = index * query.settings + s;
            const auto class_bits = [&](std::int64_t cap) {
                const std::size_t c = std::ranges::find(caps, cap) - caps.begin();
                return ClassBits{maps.by_setting.data() + s * maps.words,
                                 maps.under_cap.data() + c * maps.words, maps.words};
            };
            for (std::size_t c = 0; c < query.caps.size(); ++c) {
                tables.tp[cell * query.caps.size() + c] =
                    class_bits(query.caps[c]).count(&MatchFlags::tp);
            }
            const std::int64_t annotations = query.annotations[cell];
            if (annotations > 0 && annotations != std::exchange(needed_of, annotations)) {
                for (std::size_t r = 0; r < recalls; ++r)
                    needed[r] = needed_for(query.recalls[r], annotations);
            }
            for (std::size_t c = 0; c < query.sampled_caps.size(); ++c) {
                const std::size_t first = (cell * query.sampled_caps.size() + c) * query.points();
                if (annotations <= 0) {
                    std::fill_n(tables.precision + first, query.points(), -1.0);
                    if (tables.score) std::fill_n(tables.score + first, recalls, -1.0);
                    continue;
                }
                const double sum = sample(class_bits(query.sampled_caps[c]), needed, query.guard,
                                          tables.precision + first, position.data());
                if (recalls == 0) tables.precision[first] = sum / double(annotations);
                for (std::size_t r = 0; tables.score && r < recalls; ++r) {
                    tables.score[first + r] =
                        position[r] < 0 ? 0 : value_at(query.score, rows[position[r]]);
                }
            }
        }
    });
}

}  // namespace

Ranking rank_by_class(const Reals& score, const Row* class_of, const Row* order, std::size_t count,
                      std::size_t classes, int threads) {
    const auto row = [order](std::size_t i) { return order ? order[i] : Row(i); };
    Sorted sorted = sort_items(
        count, classes, [=](std::size_t i) { return class_of[row(i)]; },
        [=](std::size_t i) { return falling_key(value_at(score, row(i))); }, row, threads);
    return {std::move(sorted.payloads), std::move(sorted.group_starts), count};
}

void count_annotations(std::span<const Settings> counts, const Row* class_of, std::size_t classes,
                       std::size_t settings, std::int64_t* totals) {
    std::fill_n(totals, classes * settings, 0);
    // Consecutive settings share an area range, so their bits are usually equal. Only the changes
    // between bits are counted, and a prefix sum then restores the totals.
    const Settings used = settings < 64 ? (Settings{1} << settings) - 1 : ~Settings{0};
    for (std::size_t i = 0; i < counts.size(); ++i) {
        const auto k = std::size_t(class_of[i]);
        if (k >= classes) continue;
        const Settings bits = counts[i];
        for (Settings ends = (bits ^ bits << 1) & used; ends; ends &= ends - 1) {
            const int s = std::countr_zero(ends);
            totals[k * settings + s] += 2 * std::int64_t(bits >> s & 1) - 1;
        }
    }
    for (std::size_t k = 0; k < classes; ++k) {
        for (std::size_t s = 1; s < settings; ++s)
            totals[k * settings + s] += totals[k * settings + s - 1];
    }
}

void sample_precision(const Ranking& ranking, const PrecisionQuery& query,
                      const PrecisionTables& tables, int threads) {
    std::vector<std::int64_t> caps(query.caps.begin(), query.caps.end());
    for (const std::int64_t cap : query.sampled_caps) {
        if (std::ranges::find(caps, cap) == caps.end()) caps.push_back(cap);
    }
    const std::size_t classes = query.classes.size();
    const bool is_small = ranking.rows.size() + classes * query.settings * 12 < 16384;
    const int workers = is_small ? 1 : worker_count(classes * query.settings, threads);
    std::vector<BitMaps> maps(workers);

    // A class that is too large for one worker is shared among all workers.
    std::vector<std::size_t> small_classes;
    for (std::size_t index = 0; index < classes; ++index) {
        const std::size_t k = query.classes[index],
                          size = ranking.starts[k + 1] - ranking.starts[k];
        if (size > 65536 && 2 * size * workers > ranking.rows.size()) {
            sample_class(ranking, query, tables, caps, index, maps[0], workers);
        } else {
            small_classes.push_back(index);
        }
    }
    parallel_for(small_classes.size(), workers, [&](std::size_t task, int worker) {
        sample_class(ranking, query, tables, caps, small_classes[task], maps[worker], 1);
    });
}

}  // namespace boxeval
