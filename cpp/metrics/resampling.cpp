#include "metrics/resampling.hpp"

#include <bit>

namespace boxeval {
namespace {

constexpr std::size_t most_levels = 256;
// This many resamples' running counts stay in the fastest cache.
constexpr std::size_t block = 128;

// A line is a running count. Most predictions are false in every setting, and share line 0.
constexpr std::size_t tp_line(std::size_t setting) { return 1 + 2 * setting; }
constexpr std::size_t fp_line(std::size_t setting) { return 2 + 2 * setting; }

// What one group adds to one line at one level.
struct Cell {
    std::uint32_t line, group;
    float count;
};

// A score at which the curve is read.
struct Level {
    std::size_t end;  // Of its cells.
    Settings rises;   // The settings in which it has a true positive.
};

// One class's curve as cells, which can be added up under any weights of the groups.
class alignas(64) CellCurve {
  public:
    void build(const Resampling& job, std::span<const Row> rows) {
        const Settings all = ~Settings{0} >> (64 - job.settings);
        const auto is_kept = [&](Row row) { return !job.rank || job.rank[row] < job.cap; };
        const auto rises = [&](Row row) {
            return job.steps ? Settings{job.steps[row].tp != 0} : job.match_flags[row].tp & all;
        };
        cells.clear();
        levels.clear();
        groups_ = job.groups;
        index_.resize(tp_line(job.settings) * groups_, 0);
        std::size_t left =
            std::ranges::count_if(rows, [&](Row row) { return rises(row) && is_kept(row); });
        const std::size_t stride = (left + most_levels - 1) / most_levels;

        Level level{0, 0};
        for (std::size_t i = 0, found = 0; left + found > 0 && i < rows.size(); ++i) {
            if (const Row row = rows[i]; is_kept(row)) {
                add(job, row, all);
                level.rises |= rises(row);
                if (rises(row)) ++found, left -= left > 0;
            }
            if (found == 0 || (found < stride && left > 0)) continue;
            if (i + 1 < rows.size() &&
                value_at(job.score, rows[i + 1]) == value_at(job.score, rows[i]))
                continue;
            close(level);
            found = 0;
        }
        close(level);
    }

    Buffer<Cell> cells;
    Buffer<Level> levels;

  private:
    void add(const Resampling& job, Row row, Settings all) {
        const std::size_t group = std::min<std::size_t>(job.group_of[row], groups_ - 1);
        if (job.steps) {
            if (job.steps[row].tp) count(tp_line(0), group, job.steps[row].tp);
            if (job.steps[row].fp) count(0, group, job.steps[row].fp);
            return;
        }
        const MatchFlags flags = job.match_flags[row];
        if ((flags.fp & all) == all) return count(0, group, 1);
        for (Settings bits = flags.tp & all; bits; bits &= bits - 1)
            count(tp_line(std::countr_zero(bits)), group, 1);
        for (Settings bits = flags.fp & all; bits; bits &= bits - 1)
            count(fp_line(std::countr_zero(bits)), group, 1);
    }

    void count(std::size_t line, std::size_t group, float change) {
        std::size_t& number = index_[line * groups_ + group];
        if (number == 0) {
            cells.push_back({std::uint32_t(line), std::uint32_t(group), 0});
            number = cells.size();
        }
        cells[number - 1].count += change;
    }

    void close(Level& level) {
        for (std::size_t c = level.end; c < cells.size(); ++c)
            index_[cells[c].line * groups_ + cells[c].group] = 0;
        levels.push_back({cells.size(), level.rises});
        level = {cells.size(), 0};
    }

    std::size_t groups_ = 0;
    std::vector<std::size_t> index_;  // One more than each open cell's index.
};

// Scores the resamples [first, first + width). `share(tp, annotations)` is how much of AP's weight
// lies on the recalls that `tp` reaches.
template <class Share>
void score_block(const Resampling& job, const CellCurve& curve, const float* annotations,
                 std::size_t first, std::size_t width, float* ap, Share share) {
    std::vector<float> lines(tp_line(job.settings) * block), heights(job.settings * block),
        areas(heights.size()), shares(heights.size());
    float totals[block];
    for (std::size_t r = 0; r < block; ++r)
        totals[r] = std::max(r < width ? annotations[first + r] : 0, 1.0F);
    const auto add = [&](std::size_t begin, std::size_t end, float sign) {
        for (const Cell& cell : std::span(curve.cells).subspan(begin, end - begin)) {
            const float* __restrict draws = job.draws + cell.group * job.resamples + first;
            float* __restrict line = &lines[cell.line * block];
            const float count = sign * cell.count;
            for (std::size_t r = 0; r < width; ++r) line[r] += count * draws[r];
        }
    };
    // The envelope is found from the last level to the first, by taking each level out again.
    add(0, curve.cells.size(), 1);
    const float kept = job.grid.enveloped ? 1 : 0;
    for (std::size_t level = curve.levels.size(); level-- > 0;) {
        for (Settings rises = curve.levels[level].rises; rises; rises &= rises - 1) {
            const std::size_t s = std::countr_zero(rises);
            const float *__restrict tp = &lines[tp_line(s) * block], *__restrict fp = &lines[fp_line(s) * block], *__restrict common = lines.data();
            float* __restrict height = &heights[s * block], * __restrict area = &areas[s * block], * __restrict above = &shares[s * block];
            for (std::size_t r = 0; r < block; ++r) {
                const float reached =
                    tp[r] > 0.5F ? share(std::min(tp[r], totals[r]), totals[r]) : 0;
                area[r] += height[r] * (above[r] - reached);
                above[r] = reached;
                height[r] =
                    std::max(kept * height[r], tp[r] / std::max(tp[r] + fp[r] + common[r], 1.0F));
            }
        }
        add(level ? curve.levels[level - 1].end : 0, curve.levels[level].end, -1);
    }
    for (std::size_t s = 0; s < job.settings; ++s) {
        for (std::size_t r = 0, at = s * block; r < width; ++r, ++at)
            ap[s * job.resamples + first + r] = areas[at] + heights[at] * shares[at];
    }
}

void score_class(const Resampling& job, const CellCurve& curve, const float* annotations, float* ap,
                 int threads) {
    const auto steps = float(job.grid.steps),
               per_sample = 1 / (steps + (job.grid.are_ends ? 0.0F : 1.0F));
    Chunks{job.resamples, block}.for_each(threads, [&](auto, std::size_t first, std::size_t end) {
        const auto score = [&](auto share) {
            score_block(job, curve, annotations, first, end - first, ap, share);
        };
        if (job.grid.steps == 0) {
            score([](float tp, float all) { return tp / all; });
        } else if (job.grid.are_ends) {
            score([=](float tp, float all) {
                return (steps - 0.5F - float(int((all - tp) * steps / all))) * per_sample;
            });
        } else {
            score(
                [=](float tp, float all) { return float(int(tp * steps / all) + 1) * per_sample; });
        }
    });
}

}  // namespace

void resample_ap(const Resampling& job, float* ap, int threads) {
    // A few classes share their resamples among the threads instead.
    const bool are_few = job.classes.size() < 8;
    const int workers = are_few ? 1 : worker_count(job.classes.size(), threads);
    std::vector<CellCurve> curves(workers);
    parallel_for(job.classes.size(), workers, [&](std::size_t index, int worker) {
        curves[worker].build(job, job.ranking.of_class(job.classes[index]));
        score_class(job, curves[worker], job.annotations + index * job.resamples,
                    ap + index * job.settings * job.resamples, are_few ? threads : 1);
    });
}

}  // namespace boxeval
