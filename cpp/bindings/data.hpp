// The core's view of Python's columns.
#pragma once

#include "bindings/arrays.hpp"
#include "matching/driver.hpp"
#include "matching/rules.hpp"

namespace boxeval {

// Defines a function any of whose arguments may be None.
template <class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
    module.def(name, function, (void(sizeof(Arguments)), nb::arg().none())...);
}

// Reads a `boxeval.pairing.Side`, which must outlive the result.
Columns columns_of(nb::handle side);

DataSet data_set(const Frames& frames, nb::handle annotations, nb::handle predictions, int threads);

// Empty unless the arguments name a rule and a float with 0 < min_iou <= 1.
std::optional<Rule> ready_rule(nb::handle name, nb::handle min_iou);

// A bound on the work, for `without_gil`.
inline std::size_t pair_count(const DataSet& data) {
    return (data.annotations.size + 1) * (data.predictions.size + 1);
}

void require_scores(const DataSet& data);

}  // namespace boxeval
