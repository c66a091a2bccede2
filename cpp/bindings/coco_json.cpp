#include "bindings/arrays.hpp"

namespace boxeval {

void register_coco_json(nb::module_) {}

}  // namespace boxeval
