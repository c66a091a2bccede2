// The core's view of Python's columns.
#pragma once

#include "bindings/arrays.hpp"
#include "matching/driver.hpp"
#include "matching/rules.hpp"
#include "metrics/precision.hpp"

namespace boxeval {

// Defines a Python function that accepts None for every argument.
template <class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
    module.def(name, function, (void(sizeof(Arguments)), nb::arg().none())...);
}

// Reads a `boxeval.data.boxes.Side`, which must outlive the result.
Columns columns_of(nb::handle side);

DataSet data_set(const Frames& frames, nb::handle annotations, nb::handle predictions, int threads);

// Returns nothing unless `name` names a rule and `min_iou` is a float in (0, 1].
std::optional<Rule> ready_rule(nb::handle name, nb::handle min_iou);

// An upper bound on the amount of work, for `without_gil`.
inline std::size_t pair_count(const DataSet& data) {
    return (data.annotations.size + 1) * (data.predictions.size + 1);
}

void require_scores(const DataSet& data);

// Reads indices of classes, which the ranking must have.
std::span<const std::int64_t> ranked_classes(const Ranking& ranking, nb::handle classes);

}  // namespace boxeval
