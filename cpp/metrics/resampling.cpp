#include "metrics/resampling.hpp"

#include <numeric>

namespace boxeval {
namespace {

Grouping rows_by_class(std::span<const Row> class_of, std::size_t classes) {
    Grouping rows;
    rows.starts.assign(classes + 2, 0);
    for (const Row class_index : class_of)
        if (std::size_t(class_index) < classes) ++rows.starts[class_index + 2];
    std::partial_sum(rows.starts.begin(), rows.starts.end(), rows.starts.begin());
    rows.order.resize(rows.size());
    for (std::size_t row = 0; row < class_of.size(); ++row)
        if (std::size_t(class_of[row]) < classes)
            rows.order[rows.starts[class_of[row] + 1]++] = Row(row);
    return rows;
}

// Returns the number of levels above `score`, without branches.
std::size_t levels_above(std::span<const double> levels, double score) {
    std::size_t first = 0;
    for (std::size_t left = levels.size(); left > 1; left -= left / 2)
        first += (left / 2) * (levels[first + left / 2 - 1] > score);
    return first + (levels[first] > score);
}

struct Sums {
    std::vector<double> ap, classes;
};

class ClassResampler {
  public:
    explicit ClassResampler(const Resampling& job) : job_(job) {}

    void add_class(const Rows& annotations, const Rows& predictions, std::span<const double> levels,
                   Sums& sums) {
        const std::size_t units = job_.units, resamples = job_.resamples;
        counts_.assign(units, 0);
        for (std::size_t i = 0; i < annotations.count; ++i)
            ++counts_[unit(job_.annotations, row_at(annotations, i))];
        annotations_.assign(resamples, 0);
        add_drawn(counts_.data(), annotations_.data());

        area_.assign(resamples, 0);
        if (!levels.empty()) find_areas(predictions, levels);
        for (std::size_t r = 0; r < resamples; ++r) {
            sums.ap[r] += area_[r] / std::max(annotations_[r], 1.0F);
            sums.classes[r] += annotations_[r] > 0;
        }
    }

  private:
    std::size_t unit(const Membership& side, std::size_t row) const {
        return std::min<std::size_t>(side.unit_of[row], job_.units - 1);
    }

    // Adds to each resample's total the counts of the units that it drew.
    void add_drawn(const Row* counts, float* __restrict totals) const {
        for (std::size_t u = 0; u < job_.units; ++u) {
            if (counts[u] == 0) continue;
            const auto count = float(counts[u]);
            const float* draws = job_.draws + u * job_.resamples;
            for (std::size_t r = 0; r < job_.resamples; ++r) totals[r] += count * draws[r];
        }
    }

    // Computes the area under the precision envelope, with recall counted in true positives.
    void find_areas(const Rows& predictions, std::span<const double> levels) {
        const std::size_t units = job_.units, resamples = job_.resamples;
        counts_.assign(2 * (levels.size() + 1) * units, 0);  // The last level is below the curve.
        for (std::size_t i = 0; i < predictions.count; ++i) {
            const std::size_t row = row_at(predictions, i);
            const std::size_t level = levels_above(levels, value_at(job_.score, row));
            Row* cell = &counts_[2 * level * units + unit(job_.predictions, row)];
            cell[0] += job_.steps[row].tp;
            cell[units] += job_.steps[row].fp;
        }

        // Row k holds the cumulative TP of every resample before level k, followed by the FP.
        running_.assign(2 * (levels.size() + 1) * resamples, 0);
        for (std::size_t line = 0; line < 2 * levels.size(); ++line) {
            float* next = &running_[(line + 2) * resamples];
            add_drawn(&counts_[line * units], next);
            for (std::size_t r = 0; r < resamples; ++r) next[r] += running_[line * resamples + r];
        }
        envelope_.assign(resamples, 0);
        for (std::size_t level = levels.size(); level > 0; --level) {
            const float* tp = &running_[2 * level * resamples];
            const float *fp = tp + resamples, *tp_before = tp - 2 * resamples;
            for (std::size_t r = 0; r < resamples; ++r) {
                envelope_[r] = std::max(envelope_[r], tp[r] / std::max(tp[r] + fp[r], 1.0F));
                area_[r] += envelope_[r] * (tp[r] - tp_before[r]);
            }
        }
    }

    const Resampling& job_;
    Buffer<Row> counts_;
    Buffer<float> annotations_, running_, envelope_;
    Buffer<double> area_;
};

}  // namespace

void resample_mean_ap(const Resampling& job, double* mean_ap) {
    const std::size_t classes = job.level_starts.size() - 1;
    const Grouping annotations = rows_by_class(job.annotations.class_of, classes);
    const Grouping predictions = rows_by_class(job.predictions.class_of, classes);

    // Chunks are summed in order, so that the sum does not depend on the number of threads.
    const Chunks chunks{classes, classes / 128 + 1};
    const std::vector<double> zeros(job.resamples);
    std::vector<Sums> sums(chunks.size(), {zeros, zeros});
    chunks.for_each(job.threads, [&](std::size_t chunk, std::size_t begin, std::size_t end) {
        ClassResampler resampler(job);
        for (std::size_t k = begin; k < end; ++k) {
            checkpoint();
            const Row first = job.level_starts[k];
            resampler.add_class(annotations.rows(k, k + 1), predictions.rows(k, k + 1),
                                job.levels.subspan(first, job.level_starts[k + 1] - first),
                                sums[chunk]);
        }
    });
    for (std::size_t r = 0; r < job.resamples; ++r) {
        double ap = 0, counted = 0;
        for (const Sums& some : sums) ap += some.ap[r], counted += some.classes[r];
        mean_ap[r] = counted > 0 ? ap / counted : std::numeric_limits<double>::quiet_NaN();
    }
}

}  // namespace boxeval
