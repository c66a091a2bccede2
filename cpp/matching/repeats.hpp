// Finds the annotations that were entered twice.
#pragma once

#include "matching/driver.hpp"

namespace boxeval {

// Flags each annotation that has the frame, label and corners of an earlier one. Filtered
// annotations are left out.
void find_repeats(const DataSet& data, bool* repeats);

}  // namespace boxeval
