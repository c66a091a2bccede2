// Passes NumPy arrays in and out. It uses NumPy's own C interface, because `nb::ndarray` alone
// takes longer than a whole small call should.
#pragma once

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL boxeval_numpy_api
#ifndef BOXEVAL_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>

#include "support/staging.hpp"

namespace boxeval {

namespace nb = nanobind;

template <class T>
constexpr int numpy_type() {
    if constexpr (std::is_same_v<T, bool>) return NPY_BOOL;
    if constexpr (std::is_same_v<T, double>) return NPY_FLOAT64;
    if constexpr (std::is_same_v<T, float>) return NPY_FLOAT32;
    if constexpr (sizeof(T) == 8) return std::is_signed_v<T> ? NPY_INT64 : NPY_UINT64;
    if constexpr (sizeof(T) == 4) return std::is_signed_v<T> ? NPY_INT32 : NPY_UINT32;
    if constexpr (sizeof(T) == 2) return std::is_signed_v<T> ? NPY_INT16 : NPY_UINT16;
    return std::is_signed_v<T> ? NPY_INT8 : NPY_UINT8;
}

// Returns null unless the object is a plain ndarray, contiguous, aligned and in native byte order.
inline PyArrayObject* contiguous_array(nb::handle object) {
    if (!PyArray_CheckExact(object.ptr())) return nullptr;
    auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
    return PyArray_ISCARRAY_RO(array) ? array : nullptr;
}

template <class T>
bool holds(PyArrayObject* array) {
    const int type = PyArray_TYPE(array);
    // `long` and `long long` are two types to NumPy even where they are the same size.
    return type == numpy_type<T>() ||
           (PyTypeNum_ISINTEGER(type) && PyArray_EquivTypenums(type, numpy_type<T>()));
}

inline std::size_t element_count(PyArrayObject* array) {
    std::size_t count = 1;
    for (int axis = 0; axis < PyArray_NDIM(array); ++axis) count *= PyArray_DIM(array, axis);
    return count;
}

// Returns all elements of a contiguous array of T.
template <class T>
std::span<const T> elements(nb::handle object) {
    PyArrayObject* array = contiguous_array(object);
    if (!array || !holds<T>(array))
        throw nb::type_error("expected a contiguous array of one dtype");
    return {static_cast<const T*>(PyArray_DATA(array)), element_count(array)};
}

// Returns the data of an array that must have exactly `size` elements, or null for None.
template <class T>
const T* optional_column(nb::handle object, std::size_t size) {
    if (object.is_none()) return nullptr;
    const std::span<const T> column = elements<T>(object);
    if (column.size() != size) throw nb::value_error("columns differ in length");
    return column.data();
}

Reals optional_reals(nb::handle object, std::size_t size);

struct BoxArray {
    Coordinates coordinates;
    std::size_t size;
};

// Returns nothing unless the arguments are a contiguous N x 4 float array and the name of a format.
std::optional<BoxArray> ready_boxes(nb::handle boxes, nb::handle format);
BoxArray require_boxes(nb::handle boxes, nb::handle format);

// Returns the index of a string in `names`, or -1.
int choice_of(nb::handle text, std::initializer_list<const char*> names);

// A new array for the core to fill.
template <class T>
struct NewArray {
    nb::object object;
    T* data;

    template <class... Sizes>
    explicit NewArray(Sizes... sizes) {
        npy_intp shape[] = {static_cast<npy_intp>(sizes)...};
        object = nb::steal(PyArray_SimpleNew(sizeof...(sizes), shape, numpy_type<T>()));
        if (!object.is_valid()) throw nb::python_error();
        data = static_cast<T*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(object.ptr())));
    }
};

// Returns a read-only array over memory that `owner` keeps alive.
nb::object borrowed_array(const void* data, std::size_t size, int type, nb::handle owner);

template <class T>
nb::object borrowed_array(const Buffer<T>& buffer, nb::handle owner) {
    return borrowed_array(buffer.data(), buffer.size(), numpy_type<T>(), owner);
}

// Hands a buffer over to NumPy without a copy.
template <class T>
nb::object to_array(Buffer<T> buffer) {
    auto owned = std::make_unique<Buffer<T>>(std::move(buffer));
    const nb::capsule owner(owned.get(),
                            [](void* p) noexcept { delete static_cast<Buffer<T>*>(p); });
    return borrowed_array(*owned.release(), owner);
}

// Runs `work` with the GIL released, unless the work is so short that releasing would cost more.
template <class Work>
auto without_gil(std::size_t size, Work&& work) {
    constexpr std::size_t short_work = 2048;
    if (size <= short_work) return work();
    const nb::gil_scoped_release released;
    return work();
}

}  // namespace boxeval
