// The pycocotools drop-in's loops over dicts and lists, which would be too slow in Python.
#include "bindings/arrays.hpp"

namespace boxeval {

void register_dropin_records(nb::module_&);
void register_dropin_copies(nb::module_&);
void register_dropin_cells(nb::module_&);
void register_dropin_entries(nb::module_&);

void register_dropin(nb::module_ module) {
    register_dropin_records(module);
    register_dropin_copies(module);
    register_dropin_cells(module);
    register_dropin_entries(module);
}

}  // namespace boxeval
