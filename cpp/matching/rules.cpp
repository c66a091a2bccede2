#include "matching/rules.hpp"

#include "matching/driver.hpp"

namespace boxeval {
namespace {

// Returns the edge to the unmatched annotation with the highest IoU, or -1. The last annotation
// wins a tie. `iou` is 0 for unmatched annotations.
std::ptrdiff_t best_free_edge(const Overlaps& edges, Row prediction, const double* iou) {
    std::ptrdiff_t best = -1;
    double best_weight = 0;
    Row best_column = std::numeric_limits<Row>::max();
    for (std::size_t edge = edges.begin(prediction); edge < edges.end(prediction); ++edge) {
        const Row column = edges.column(edge);
        const double weight = iou[column] == 0 ? edges.weight(edge) : 0;
        if (weight > best_weight || (weight == best_weight && column > best_column)) {
            best = std::ptrdiff_t(edge), best_weight = weight, best_column = column;
        }
    }
    return best;
}

}  // namespace

// If no two annotations of a frame have the same best prediction, those pairs are exactly what
// `match_frame` would find, under every rule. So only the other frames go to a solver.
void Matcher::match(const FrameRun& run, const Rule& rule) {
    const std::size_t annotations = run.annotations.size, no_match = run.predictions.size;
    std::int64_t* prediction = at_least(prediction_, annotations + lane_padding);
    double* iou = at_least(iou_, annotations + lane_padding);
    if (run.frames == 1 && is_large_frame(annotations, no_match)) return match_frame(run, 0, rule);
    kernels().best_predictions(run, rule.floor(), rule.kind == RuleKind::greedy, prediction, iou);

    Row* chosen_by = at_least(chosen_by_, no_match + 1);
    Row* clashes = at_least(clashes_, annotations + 1);
    for (std::size_t a = 0; a < annotations; ++a) chosen_by[prediction[a]] = Row(a);
    std::size_t clash_count = 0;
    for (std::size_t a = 0; a < annotations; ++a) {
        clashes[clash_count] = Row(a);
        clash_count +=
            (chosen_by[prediction[a]] != Row(a)) & (std::size_t(prediction[a]) != no_match);
    }
    for (std::size_t k = 0, frame = 0, solved = 0; k < clash_count; ++k) {
        if (std::size_t(clashes[k]) < solved) continue;
        while (span_of(run, frame).a_end <= std::size_t(clashes[k])) ++frame;
        match_frame(run, frame, rule);
        solved = span_of(run, frame).a_end;
    }
}

void Matcher::match_frame(const FrameRun& run, std::size_t number, const Rule& rule) {
    const FrameSpan span = span_of(run, number);
    const Frame frame{slice(run.annotations, span.a_begin, span.a_end),
                      slice(run.predictions, span.p_begin, span.p_end),
                      prediction_.data() + span.a_begin, iou_.data() + span.a_begin};
    rule.kind == RuleKind::greedy ? take_greedily(frame, rule.floor())
                                  : assign(frame, rule.floor());
    for (std::size_t a = 0; a < frame.annotations.size; ++a)
        frame.prediction[a] += std::int64_t(span.p_begin);
}

void Matcher::assign(const Frame& frame, double floor) {
    if (edges_.plan(frame.annotations, frame.predictions, floor)) return assign_dense(frame, floor);
    edges_.collect(frame.annotations, frame.predictions, floor);
    const std::uint32_t* heaviest = edges_.heaviest(frame.annotations.size);
    sparse_.reset(frame.annotations.size, frame.predictions.size);
    for (std::size_t a = 0; a < frame.annotations.size; ++a) {
        if (a % 256 == 255) checkpoint();
        if (sparse_.take_if_free(edges_, Row(a), heaviest[a])) continue;
        sparse_.add_row(edges_, Row(a), [](const SparseSolver::Change&) {});
    }
    for (std::size_t a = 0; a < frame.annotations.size; ++a) {
        frame.prediction[a] = sparse_.column_of(a);
        frame.iou[a] = sparse_.weight_of(a);
    }
}

void Matcher::take_greedily(const Frame& frame, double floor) {
    std::fill_n(frame.iou, frame.annotations.size, 0.0);
    std::fill_n(frame.prediction, frame.annotations.size, 0);
    if (edges_.plan(frame.predictions, frame.annotations, floor))
        return take_greedily_dense(frame, floor);
    edges_.collect(frame.predictions, frame.annotations, floor);
    for (const Row p : order_.with_edges(frame.predictions, edges_)) {
        const std::ptrdiff_t edge = best_free_edge(edges_, p, frame.iou);
        if (edge < 0) continue;
        frame.prediction[edges_.column(edge)] = p;
        frame.iou[edges_.column(edge)] = edges_.weight(edge);
    }
}

// Finds the edges of one prediction at a time, so that they stay in cache.
void Matcher::take_greedily_dense(const Frame& frame, double floor) {
    Lanes unlabelled = frame.predictions;
    unlabelled.label = nullptr;
    const std::int64_t* ranks = order_.ranks(unlabelled);
    Buffer<Row> order(unlabelled.size);
    for (std::size_t p = 0; p < order.size(); ++p) order[ranks[p]] = Row(p);
    for (const Row p : order) {
        if (p % 64 == 63) checkpoint();
        edges_.find(slice(frame.predictions, p, p + 1), frame.annotations, floor);
        const std::ptrdiff_t edge = best_free_edge(edges_, 0, frame.iou);
        if (edge < 0) continue;
        frame.prediction[edges_.column(edge)] = p;
        frame.iou[edges_.column(edge)] = edges_.weight(edge);
    }
}

void Matcher::assign_dense(const Frame& frame, double floor) {
    // The solver would copy a matrix that has more rows than columns, so it is built transposed.
    const bool tall = frame.annotations.size > frame.predictions.size;
    const Lanes& rows = tall ? frame.predictions : frame.annotations;
    const Lanes& columns = tall ? frame.annotations : frame.predictions;
    double* matrix = at_least(matrix_, rows.size * columns.size);
    for (std::size_t i = 0; i < rows.size; ++i) {
        if (i % 256 == 255) checkpoint();
        double* weights = matrix + i * columns.size;
        kernels().overlap_matrix(slice(rows, i, i + 1), columns, Metric::iou, 0, weights);
        for (std::size_t j = 0; j < columns.size; ++j) {
            const bool alike = !rows.label || rows.label[i] == columns.label[j];
            weights[j] =
                (alike & (weights[j] >= floor)) ? std::min(weights[j], largest_coordinate) : 0;
        }
    }
    dense_.solve(matrix, rows.size, columns.size, true);
    std::fill_n(frame.iou, frame.annotations.size, 0.0);
    std::fill_n(frame.prediction, frame.annotations.size, 0);
    for (std::size_t i = 0; i < rows.size; ++i) {
        const std::size_t j = dense_.column_of(i);
        frame.prediction[tall ? j : i] = std::int64_t(tall ? i : j);
        frame.iou[tall ? j : i] = matrix[i * columns.size + j];
    }
}

}  // namespace boxeval
