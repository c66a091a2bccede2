#include "bindings/arrays.hpp"

namespace boxeval {

void register_adapters(nb::module_) {}

}  // namespace boxeval
