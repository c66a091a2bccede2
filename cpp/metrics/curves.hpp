// Exact precision-recall curves under the three rules.
#pragma once

#include "matching/driver.hpp"
#include "matching/rules.hpp"

namespace boxeval {

// How the counts change when a prediction joins those of higher score in its frame. It can
// displace earlier pairs, so a change may be negative or more than one.
struct Step {
    std::int16_t tp, fp;
};

// Writes each prediction's step.
void find_steps(const DataSet& data, const Rule& rule, Step* steps);

// A point for each distinct score, falling. Class k has the points [starts[k], starts[k + 1]).
struct Curves {
    Buffer<double> score;
    Buffer<std::int64_t> tp, fp;
    Buffer<Row> starts;
};

// Predictions of class -1 are left out. Without `class_of`, all are of class 0.
Curves add_up_steps(const Reals& score, const Step* steps, const Row* class_of, std::size_t count,
                    std::size_t classes, int threads);

}  // namespace boxeval
