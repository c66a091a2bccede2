// Copies JSON-like data. `copy.deepcopy` takes seconds on the polygons of one annotation file.
#include "bindings/data.hpp"

namespace boxeval {
namespace {

bool is_immutable(PyObject* object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
           PyUnicode_CheckExact(object) || PyBytes_CheckExact(object) || PyBool_Check(object) ||
           object == Py_None || PyArray_IsScalar(object, Number);
}

nb::object checked(PyObject* made) {
    if (!made) throw nb::python_error();
    return nb::steal(made);
}

struct Deeper {
    Deeper() {
        if (Py_EnterRecursiveCall(" while copying")) throw nb::python_error();
    }
    ~Deeper() { Py_LeaveRecursiveCall(); }
};

// With a memo this is `copy.deepcopy`. With None, objects other than dicts, lists and arrays are
// shared.
nb::object copy_nested(nb::handle original, nb::handle memo) {
    PyObject* object = original.ptr();
    if (is_immutable(object)) return nb::borrow(original);
    const bool is_list = PyList_CheckExact(object), is_dict = PyDict_CheckExact(object);
    if (!is_list && !is_dict) {
        if (!memo.is_none()) return nb::module_::import_("copy").attr("deepcopy")(original, memo);
        if (!PyArray_Check(object)) return nb::borrow(original);
        return checked(PyArray_NewCopy(reinterpret_cast<PyArrayObject*>(object), NPY_KEEPORDER));
    }

    nb::object address;
    if (!memo.is_none()) {
        address = checked(PyLong_FromVoidPtr(object));
        if (PyObject* known = PyDict_GetItem(memo.ptr(), address.ptr())) return nb::borrow(known);
    }
    nb::object copy =
        checked(is_list ? PyList_GetSlice(object, 0, PY_SSIZE_T_MAX) : PyDict_Copy(object));
    if (address.is_valid()) memo[address] = copy;

    const Deeper deeper;
    if (is_list) {
        for (Py_ssize_t i = 0; i < PyList_GET_SIZE(copy.ptr()); ++i) {
            PyObject* item = PyList_GET_ITEM(copy.ptr(), i);
            if (!is_immutable(item)) copy[i] = copy_nested(nb::borrow(item), memo);
        }
        return copy;
    }
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(copy.ptr(), &at, &key, &value);) {
        if (is_immutable(value)) continue;
        const nb::object held = nb::borrow(key);
        copy[held] = copy_nested(nb::borrow(value), memo);
    }
    return copy;
}

}  // namespace

void register_dropin_copies(nb::module_& module) { define(module, "copy_nested", copy_nested); }

}  // namespace boxeval
