// Turns Python lists of numbers and of ids into arrays.
#include <cstring>

#include "bindings/arrays.hpp"
#include "support/factorize.hpp"

namespace boxeval {
namespace {

// Rows of one frame usually follow each other, and comparing is cheaper than hashing.
bool is_same_text(PyObject* a, PyObject* b) {
    return PyUnicode_CheckExact(a) && PyUnicode_CheckExact(b) &&
           PyUnicode_KIND(a) == PyUnicode_KIND(b) &&
           PyUnicode_GET_LENGTH(a) == PyUnicode_GET_LENGTH(b) &&
           std::memcmp(PyUnicode_DATA(a), PyUnicode_DATA(b),
                       PyUnicode_GET_LENGTH(a) * PyUnicode_KIND(a)) == 0;
}

template <class T>
bool read_number(PyObject* item, T& value) {
    if (std::is_floating_point_v<T> && PyFloat_CheckExact(item))
        return value = T(PyFloat_AS_DOUBLE(item)), true;
    int overflow = 1;
    if (PyLong_CheckExact(item)) value = T(PyLong_AsLongLongAndOverflow(item, &overflow));
    return overflow == 0;
}

bool is_plain_sequence(PyObject* item) {
    return PyList_CheckExact(item) || PyTuple_CheckExact(item);
}

template <class T>
nb::object read_numbers(std::span<PyObject* const> items) {
    NewArray<T> array(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (!read_number(items[i], array.data[i])) return nb::none();
    }
    return array.object;
}

// Converts a list of ints to int64, and a list of floats or of four-number rows to float64. Returns
// None for anything else. NumPy takes several times longer, because it first walks the list to find
// its shape and type.
nb::object plain_array(nb::handle values) {
    const auto items_of = [](PyObject* sequence) {
        return std::span<PyObject* const>(PySequence_Fast_ITEMS(sequence),
                                          PySequence_Fast_GET_SIZE(sequence));
    };
    if (!is_plain_sequence(values.ptr()) || items_of(values.ptr()).empty()) return nb::none();
    const auto items = items_of(values.ptr());
    if (PyLong_CheckExact(items[0])) return read_numbers<std::int64_t>(items);
    if (PyFloat_CheckExact(items[0])) return read_numbers<double>(items);
    if (!is_plain_sequence(items[0]) || items_of(items[0]).size() != 4) return nb::none();
    NewArray<double> boxes(items.size(), 4);
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (!is_plain_sequence(items[i]) || items_of(items[i]).size() != 4) return nb::none();
        for (std::size_t k = 0; k < 4; ++k) {
            if (!read_number(items_of(items[i])[k], boxes.data[4 * i + k])) return nb::none();
        }
    }
    return boxes.object;
}

// Returns each object's code in `vocabulary`. A new object is added with the next code.
nb::object factorize(const nb::list& objects, const nb::dict& vocabulary) {
    const std::size_t size = objects.size();
    NewArray<std::int64_t> codes(size);
    nb::object previous;
    for (std::size_t i = 0; i < size; ++i) {
        // Hashing an object runs its own code, which may change the list.
        if (objects.size() != size) throw nb::value_error("the ids changed while they were read");
        nb::object item = objects[i];
        if (i > 0 && (item.is(previous) || is_same_text(item.ptr(), previous.ptr()))) {
            codes.data[i] = codes.data[i - 1];
            continue;
        }
        if (PyObject* known = PyDict_GetItemWithError(vocabulary.ptr(), item.ptr())) {
            codes.data[i] = PyLong_AsLongLong(known);
        } else {
            if (PyErr_Occurred()) throw nb::python_error();
            codes.data[i] = static_cast<std::int64_t>(vocabulary.size());
            vocabulary[item] = codes.data[i];
        }
        previous = std::move(item);
    }
    return codes.object;
}

// Returns each string's code and the distinct strings, or None unless all are plain and Latin-1. It
// writes to no object, and the strings that it returns are copies that lie close together, because
// fetching scattered objects is what takes the time.
nb::object factorize_strings(const nb::list& strings) {
    const std::size_t size = strings.size();
    NewArray<std::int64_t> codes(size);
    if (strings.size() != size) return nb::none();
    PyObject* const* items = PySequence_Fast_ITEMS(strings.ptr());
    bool is_plain = true;
    const auto text_at = [&](std::size_t row) {
        __builtin_prefetch(items[std::min(row + 48, size - 1)]);
        PyObject* item = items[row];
        is_plain = is_plain && PyUnicode_CheckExact(item) && PyUnicode_KIND(item) == 1;
        if (!is_plain) return std::string_view();
        return std::string_view(static_cast<const char*>(PyUnicode_DATA(item)),
                                PyUnicode_GET_LENGTH(item));
    };
    const Buffer<std::int64_t> first_rows = factorize_texts({codes.data, size}, text_at);
    if (!is_plain) return nb::none();
    // Making a string never starts the garbage collector, which could change the list.
    std::vector<nb::object> copies;
    copies.reserve(first_rows.size());
    for (const std::int64_t row : first_rows) {
        if (copies.size() + 8 < first_rows.size())
            __builtin_prefetch(items[first_rows[copies.size() + 8]]);
        const std::string_view text = text_at(row);
        copies.push_back(
            nb::steal(PyUnicode_FromKindAndData(1, text.data(), Py_ssize_t(text.size()))));
        if (!copies.back().is_valid()) throw nb::python_error();
    }
    nb::list distinct;
    for (const nb::object& copy : copies) distinct.append(copy);
    return nb::make_tuple(codes.object, distinct);
}

}  // namespace

void register_lists(nb::module_& module) {
    module.def("plain_array", plain_array);
    module.def("factorize", factorize);
    module.def("factorize_strings", factorize_strings);
}

}  // namespace boxeval
