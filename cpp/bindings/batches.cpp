#include "bindings/arrays.hpp"

namespace boxeval {

void register_batches(nb::module_) {}

}  // namespace boxeval
