// The dense matrix of IoU, or a related metric, between two sets of boxes.
#pragma once

#include "support/staging.hpp"

namespace boxeval {

// Fills a row-major matrix. Writes `undefined` where the divisor is zero.
void fill_overlap_matrix(const Lanes& rows, const Lanes& columns, Metric metric, double undefined,
                         double* matrix);

}  // namespace boxeval
