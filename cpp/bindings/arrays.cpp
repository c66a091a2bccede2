#include "bindings/arrays.hpp"

#include <cstring>

namespace boxeval {

Reals optional_reals(nb::handle object, std::size_t size) {
    PyArrayObject* array = contiguous_array(object);
    if (array && holds<float>(array)) return {optional_column<float>(object, size), true};
    return {optional_column<double>(object, size), false};
}

int choice_of(nb::handle text, std::initializer_list<const char*> names) {
    if (!PyUnicode_Check(text.ptr()) || !PyUnicode_IS_ASCII(text.ptr())) return -1;
    const std::string_view given(static_cast<const char*>(PyUnicode_DATA(text.ptr())),
                                 PyUnicode_GET_LENGTH(text.ptr()));
    int position = 0;
    for (const char* name : names) {
        if (given == name) return position;
        ++position;
    }
    return -1;
}

std::optional<BoxArray> ready_boxes(nb::handle boxes, nb::handle format) {
    PyArrayObject* array = contiguous_array(boxes);
    const int layout = format.is_valid() ? choice_of(format, {"xyxy", "xywh", "cxcywh"}) : 0;
    if (!array || layout < 0 || PyArray_NDIM(array) != 2 || PyArray_DIM(array, 1) != 4) return {};
    const bool single = holds<float>(array);
    const std::size_t size = PyArray_DIM(array, 0);
    if ((!single && !holds<double>(array)) || size >= std::numeric_limits<Row>::max()) return {};
    return BoxArray{{{PyArray_DATA(array), single}, static_cast<BoxFormat>(layout)}, size};
}

BoxArray require_boxes(nb::handle boxes, nb::handle format) {
    if (const auto ready = ready_boxes(boxes, format)) return *ready;
    throw nb::type_error("expected a contiguous N x 4 float array and a box format");
}

nb::object borrowed_array(const void* data, std::size_t size, int type, nb::handle owner) {
    auto length = static_cast<npy_intp>(size);
    nb::object array =
        nb::steal(PyArray_New(&PyArray_Type, 1, &length, type, nullptr, const_cast<void*>(data), 0,
                              NPY_ARRAY_CARRAY_RO, nullptr));
    if (!array.is_valid()) throw nb::python_error();
    if (data != nullptr && PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()),
                                                 owner.inc_ref().ptr()) < 0) {
        throw nb::python_error();
    }
    return array;
}

}  // namespace boxeval
