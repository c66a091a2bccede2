// IoU and its relatives. Only correctly rounded operations are used, in a fixed order, so every
// instruction set gives the same bits.
#include "kernels/simd.hpp"

namespace boxeval::BOXEVAL_ISA {
namespace {

struct BoxVector {
    Doubles x_min, y_min, x_max, y_max, area;
};

inline BoxVector one_box(const Lanes& from, std::size_t i) {
    return {splat(from.x_min[i]), splat(from.y_min[i]), splat(from.x_max[i]), splat(from.y_max[i]),
            splat(from.area[i])};
}

inline BoxVector next_boxes(const Lanes& from, std::size_t i) {
    return {load(from.x_min + i), load(from.y_min + i), load(from.x_max + i), load(from.y_max + i),
            load(from.area + i)};
}

inline Doubles intersection(const BoxVector& a, const BoxVector& b) {
    return max(min(a.x_max, b.x_max) - max(a.x_min, b.x_min), Doubles{}) *
           max(min(a.y_max, b.y_max) - max(a.y_min, b.y_min), Doubles{});
}

inline Doubles union_of(const BoxVector& a, const BoxVector& b, Doubles shared) {
    return (a.area + b.area) - shared;
}

// NaN for two empty boxes, which then fails every comparison with a threshold.
inline Doubles weight_of(const BoxVector& a, const BoxVector& b, Integers b_is_crowd = Integers{}) {
    const Doubles shared = intersection(a, b);
    return shared / (b_is_crowd ? a.area : union_of(a, b, shared));
}

// giou: Rezatofighi et al., CVPR 2019. diou and ciou: Zheng et al., AAAI 2020.
template <Metric metric>
inline Doubles measure(const BoxVector& a, const BoxVector& b, Doubles turn, Doubles undefined) {
    const Doubles shared = intersection(a, b);
    const Doubles whole = metric == Metric::ioa ? b.area : union_of(a, b, shared);
    const Doubles iou = shared / whole;
    const Doubles hull_width = max(a.x_max, b.x_max) - min(a.x_min, b.x_min);
    const Doubles hull_height = max(a.y_max, b.y_max) - min(a.y_min, b.y_min);
    Doubles value = iou;
    if constexpr (metric == Metric::giou) {
        const Doubles hull = hull_width * hull_height;
        value -= (hull - whole) / hull;
    }
    if constexpr (metric == Metric::diou || metric == Metric::ciou) {
        const Doubles dx = ((a.x_min + a.x_max) - (b.x_min + b.x_max)) / 2;
        const Doubles dy = ((a.y_min + a.y_max) - (b.y_min + b.y_max)) / 2;
        value -= (dx * dx + dy * dy) / (hull_width * hull_width + hull_height * hull_height);
    }
    if constexpr (metric == Metric::ciou) {
        constexpr double pi = 3.141592653589793;
        const Doubles shape = (4 / (pi * pi)) * (turn * turn);
        const Doubles weight = shape / (max(1 - iou, Doubles{}) + shape);
        value -= shape > 0 ? weight * shape : Doubles{};
    }
    return whole == 0 ? undefined : value;
}

template <Metric metric>
void fill_matrix(const Lanes rows, const Lanes columns, double undefined, double* matrix) {
    for (std::size_t row = 0; row < rows.size; ++row, matrix += columns.size) {
        const BoxVector box = one_box(rows, row);
        const auto values = [&](std::size_t j) {
            Doubles turn{};
            if constexpr (metric == Metric::ciou) turn = rows.score[row] - load(columns.score + j);
            return measure<metric>(box, next_boxes(columns, j), turn, splat(undefined));
        };
        std::size_t j = 0;
        for (; j + width <= columns.size; j += width) store(matrix + j, values(j));
        if (j < columns.size) store_first(matrix + j, values(j), columns.size - j);
    }
}

void overlap_matrix(const Lanes& rows, const Lanes& columns, Metric metric, double undefined,
                    double* matrix) {
    constexpr decltype(&fill_matrix<Metric::iou>) by_metric[] = {
        fill_matrix<Metric::iou>, fill_matrix<Metric::giou>, fill_matrix<Metric::diou>,
        fill_matrix<Metric::ciou>, fill_matrix<Metric::ioa>};
    by_metric[static_cast<int>(metric)](rows, columns, undefined, matrix);
}

template <bool labelled, bool crowds>
void edges_as(const Lanes rows, const Lanes columns, double floor, const EdgeArrays edges) {
    std::size_t count = edges.starts[0];
    for (std::size_t row = 0; row < rows.size; ++row) {
        const BoxVector box = one_box(rows, row);
        for (std::size_t j = 0; j < columns.size; j += width) {
            const Doubles weight = weight_of(box, next_boxes(columns, j),
                                             crowds ? load(columns.crowd + j) : Integers{});
            Doubles needed =
                first_lanes(columns.size - j) ? splat(floor) : splat(__builtin_nan(""));
            if constexpr (labelled) {
                needed =
                    load(columns.label + j) == rows.label[row] ? needed : splat(__builtin_nan(""));
            }
            const unsigned bits = bits_at_least(weight, needed);
            if (width < 8 && columns.size > 8 && bits == 0) continue;
            pack_positions(edges.columns + count, bits, j);
            pack_values(edges.weights + count, bits, weight);
            count += __builtin_popcount(bits);
        }
        edges.starts[row + 1] = static_cast<std::uint32_t>(count);
    }
}

void overlap_edges(const Lanes& rows, const Lanes& columns, double floor, const EdgeArrays& edges) {
    const auto find = columns.label
                          ? (columns.crowd ? edges_as<true, true> : edges_as<true, false>)
                          : (columns.crowd ? edges_as<false, true> : edges_as<false, false>);
    find(rows, columns, floor, edges);
}

template <class Vector, class T>
inline Vector gather(const T* values, const Row* positions) {
    Vector vector{};
    for (std::size_t lane = 0; lane < width; ++lane) vector[lane] = values[positions[lane]];
    return vector;
}

inline BoxVector listed_boxes(const Lanes& from, const Row* positions) {
    return {gather<Doubles>(from.x_min, positions), gather<Doubles>(from.y_min, positions),
            gather<Doubles>(from.x_max, positions), gather<Doubles>(from.y_max, positions),
            gather<Doubles>(from.area, positions)};
}

void weigh_pairs(const Lanes& rows, const Lanes& columns, const Row* row, const Row* column,
                 std::size_t count, double* weights) {
    for (std::size_t i = 0; i < count; i += width) {
        const Integers crowd =
            columns.crowd ? gather<Integers>(columns.crowd, column + i) : Integers{};
        Doubles weight =
            weight_of(listed_boxes(rows, row + i), listed_boxes(columns, column + i), crowd);
        if (columns.label) {
            const Integers same = gather<Integers>(rows.label, row + i) ==
                                  gather<Integers>(columns.label, column + i);
            weight = same ? weight : Doubles{};
        }
        store(weights + i, weight);
    }
}

// Each lane holds one annotation and the loop runs over predictions, so lanes are never combined.
template <bool labelled, bool by_score>
void best_predictions_as(const FrameRun run, double floor, std::int64_t* prediction, double* iou) {
    const Row first_annotation = run.annotation_starts[0];
    const Row first_prediction = run.prediction_starts[0];
    for (std::size_t frame = 0; frame < run.frames; ++frame) {
        const std::size_t a_begin = run.annotation_starts[frame] - first_annotation;
        const std::size_t a_end = run.annotation_starts[frame + 1] - first_annotation;
        const std::size_t p_begin = run.prediction_starts[frame] - first_prediction;
        const std::size_t p_end = run.prediction_starts[frame + 1] - first_prediction;

        for (std::size_t a = a_begin; a < a_end; a += width) {
            const BoxVector boxes = next_boxes(run.annotations, a);
            Doubles best_iou{}, best_score = splat(-infinity);
            Integers best{};
            for (std::size_t p = p_begin; p < p_end; ++p) {
                Doubles overlap = weight_of(boxes, one_box(run.predictions, p));
                if constexpr (labelled) {
                    const Integers same =
                        load(run.annotations.label + a) == run.predictions.label[p];
                    overlap = same ? overlap : Doubles{};
                }
                if constexpr (by_score) {
                    const Doubles score =
                        overlap >= floor ? splat(run.predictions.score[p]) : splat(-infinity);
                    best = score > best_score ? splat(std::int64_t(p)) : best;
                    best_iou = score > best_score ? overlap : best_iou;
                    best_score = max(score, best_score);
                } else {
                    best = overlap > best_iou ? splat(std::int64_t(p)) : best;
                    best_iou = max(overlap, best_iou);
                }
            }
            // Lanes past this frame's end are overwritten by the next frame.
            store(prediction + a,
                  best_iou >= floor ? best : splat(std::int64_t(run.predictions.size)));
            store(iou + a, best_iou >= floor ? best_iou : Doubles{});
        }
    }
}

void best_predictions(const FrameRun& run, double floor, bool by_score, std::int64_t* prediction,
                      double* iou) {
    const auto find =
        run.annotations.label
            ? (by_score ? best_predictions_as<true, true> : best_predictions_as<true, false>)
            : (by_score ? best_predictions_as<false, true> : best_predictions_as<false, false>);
    find(run, floor, prediction, iou);
}

}  // namespace

void add_overlaps(Kernels& table) {
    table.overlap_matrix = overlap_matrix;
    table.overlap_edges = overlap_edges;
    table.weigh_pairs = weigh_pairs;
    table.best_predictions = best_predictions;
}

}  // namespace boxeval::BOXEVAL_ISA
