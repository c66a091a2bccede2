#include "bindings/arrays.hpp"

namespace boxeval {

void register_analysis(nb::module_) {}

}  // namespace boxeval
