// Exact precision-recall curves under the hungarian, gated and greedy rules.
#pragma once

#include "matching/driver.hpp"
#include "matching/rules.hpp"

namespace boxeval {

// How the counts change when a prediction is added to the higher-scoring ones in its frame. It can
// displace earlier pairs, so a change may be negative or more than one.
struct Step {
    std::int16_t tp, fp;
};

// Finds the steps of one run of frames.
class Stepper {
  public:
    Stepper(const Rule& rule, Step* steps) : rule_(rule), out_(steps) {}

    // `ignored` is null, or marks the predictions that are not false positives if unmatched. Under
    // the greedy rule, `matcher` must have matched the run.
    void write_steps(const StagedRun& run, const std::uint8_t* ignored, const Matcher& matcher);

  private:
    void assign(std::span<const Row> order, const std::uint8_t* fp_if_unmatched, Step* steps);

    Rule rule_;
    Step* out_;
    Overlaps edges_;
    ScoreOrder order_;
    SparseSolver solver_;
    Buffer<Step> steps_;
    Buffer<std::uint8_t> fp_if_unmatched_;
};

// Writes each prediction's step.
void find_steps(const DataSet& data, const Rule& rule, Step* steps);

// One point per unique score, descending. Class k has the points [starts[k], starts[k + 1]).
struct Curves {
    Buffer<double> score;
    Buffer<std::int64_t> tp, fp;
    Buffer<Row> starts;
};

// Predictions of class -1 are left out. Without `class_of`, all are of class 0.
Curves add_up_steps(const Reals& score, const Step* steps, const Row* class_of, std::size_t count,
                    std::size_t classes, int threads);

}  // namespace boxeval
