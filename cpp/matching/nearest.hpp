// Finds the annotations that each prediction overlaps most, matched or not.
#pragma once

#include "matching/driver.hpp"

namespace boxeval {

// One entry per prediction. Where no annotation reaches the floor, the row is -1 and the IoU 0.
struct Nearest {
    Row* annotation;
    double* iou;
};

// The first annotation wins a tie. With `only_earlier`, both sides are the same boxes, and each
// looks only at the rows before it.
void find_nearest(const DataSet& data, double floor, bool only_earlier, const Nearest& same_class,
                  const Nearest& other_class);

}  // namespace boxeval
