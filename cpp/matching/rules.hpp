// The hungarian, gated and greedy matching rules, on staged boxes.
#pragma once

#include "matching/dense_solver.hpp"
#include "matching/score_order.hpp"
#include "matching/sparse_solver.hpp"

namespace boxeval {

enum class RuleKind { hungarian, gated, greedy };

// Caps the threshold just below 1, as COCO does, so that rounding cannot reject identical boxes.
inline double reachable(double min_iou) { return std::min(min_iou, 1 - 1e-10); }

struct Rule {
    RuleKind kind;
    double min_iou;

    // The lowest IoU at which a pair is a candidate for matching.
    double floor() const {
        return kind == RuleKind::hungarian ? std::min(any_overlap, min_iou) : min_iou;
    }
};

class Matcher {
  public:
    void match(const FrameRun& run, const Rule& rule);

    // One value per annotation of the run. It is matched if its IoU reaches the rule's `min_iou`.
    const std::int64_t* prediction() const { return prediction_.data(); }
    const double* iou() const { return iou_.data(); }

  private:
    struct Frame {
        Lanes annotations, predictions;
        std::int64_t* prediction;
        double* iou;
    };

    void match_frame(const FrameRun& run, std::size_t frame, const Rule& rule);
    void assign(const Frame& frame, double floor);
    void assign_dense(const Frame& frame, double floor);
    void take_greedily(const Frame& frame, double floor);
    void take_greedily_dense(const Frame& frame, double floor);

    Buffer<std::int64_t> prediction_;
    Buffer<double> iou_, matrix_;
    Buffer<Row> chosen_by_, clashes_;
    Overlaps edges_;
    ScoreOrder order_;
    SparseSolver sparse_;
    DenseSolver dense_;
};

}  // namespace boxeval
