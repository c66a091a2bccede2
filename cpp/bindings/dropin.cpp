#include "bindings/arrays.hpp"

namespace boxeval {

void register_dropin(nb::module_) {}

}  // namespace boxeval
