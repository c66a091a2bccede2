#define BOXEVAL_IMPORTS_NUMPY
#include "bindings/arrays.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "support/dispatch.hpp"
#include "support/errors.hpp"
#include "support/parallel.hpp"

namespace boxeval {
void register_columns(nb::module_&);
void register_lists(nb::module_&);
void register_geometry(nb::module_&);
void register_matching(nb::module_&);
void register_frames(nb::module_&);
void register_evaluation(nb::module_&);
void register_protocols(nb::module_&);
void register_coco_json(nb::module_);
void register_readers(nb::module_);
void register_batches(nb::module_);
void register_checks(nb::module_);
void register_tracking(nb::module_);
void register_latency(nb::module_);
void register_analysis(nb::module_);
void register_dropin(nb::module_);
}  // namespace boxeval

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
    using namespace boxeval;
    if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();

    nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
        try {
            std::rethrow_exception(thrown);
        } catch (const InputError& error) {
            const nb::object type = nb::module_::import_("boxeval.errors").attr("InputError");
            PyErr_Format(type.ptr(), "%s", error.what());
        }
    });
    set_interrupt_poll([] {
        const nb::gil_scoped_acquire held;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    if (const char* forced = std::getenv("BOXEVAL_ISA"); forced && *forced) select_kernels(forced);

    module.def("instruction_sets", instruction_sets);
    nb::set_leak_warnings(false);  // Objects that a traceback holds at exit are no leak.
    module.def("instruction_set", [] { return kernels().name; });
    module.def("select_instruction_set", select_kernels);
    module.def("available_threads", available_threads);
    module.def("limit_threads", limit_threads);

    register_columns(module);
    register_lists(module);
    register_geometry(module);
    register_matching(module);
    register_frames(module);
    register_evaluation(module);
    register_protocols(module);
    register_coco_json(module.def_submodule("coco_json"));
    register_readers(module.def_submodule("readers"));
    register_batches(module.def_submodule("batches"));
    register_checks(module.def_submodule("checks"));
    register_tracking(module.def_submodule("tracking"));
    register_latency(module.def_submodule("latency"));
    register_analysis(module.def_submodule("analysis"));
    register_dropin(module.def_submodule("dropin"));
}
