// Checks and conversions of single columns.
#include <cstring>
#include <string_view>

#include "bindings/arrays.hpp"
#include "support/integer_map.hpp"
#include "support/statistics.hpp"

namespace boxeval {
namespace {

nb::tuple statistics(nb::handle boxes, nb::handle format) {
    const BoxArray array = require_boxes(boxes, format);
    const BoxStatistics found =
        without_gil(array.size, [&] { return box_statistics(array.coordinates, array.size, 0); });
    return nb::make_tuple(found.valid, found.extent, found.pixel_like);
}

nb::object invalid_boxes(nb::handle boxes, nb::handle format) {
    const BoxArray array = require_boxes(boxes, format);
    NewArray<bool> invalid(array.size);
    without_gil(array.size, [&] { mark_invalid(array.coordinates, array.size, invalid.data); });
    return invalid.object;
}

nb::object corners(nb::handle boxes, nb::handle format) {
    const BoxArray array = require_boxes(boxes, format);
    NewArray<double> out(array.size, 4);
    without_gil(array.size,
                [&] { write_corners(array.coordinates, array.size, out.data, nullptr); });
    return out.object;
}

nb::object areas(nb::handle boxes, nb::handle format) {
    const BoxArray array = require_boxes(boxes, format);
    NewArray<double> out(array.size);
    without_gil(array.size,
                [&] { write_corners(array.coordinates, array.size, nullptr, out.data); });
    return out.object;
}

bool all_finite(nb::handle values) {
    constexpr double largest = std::numeric_limits<double>::max();
    const std::size_t size = nb::len(values);
    const Reals column = optional_reals(values, size);
    return without_gil(size, [&] { return all_within(column, size, -largest, largest, 0); });
}

nb::object distinct(nb::handle values, int threads) {
    const auto column = elements<std::int64_t>(values);
    return to_array(without_gil(column.size(), [&] { return unique_values(column, threads); }));
}

nb::object positions(nb::handle values, nb::handle among, int threads) {
    const auto column = elements<std::int64_t>(values);
    const auto table = elements<std::int64_t>(among);
    NewArray<Row> found(column.size());
    without_gil(column.size(), [&] { find_positions(column, table, found.data, threads); });
    return found.object;
}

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

// A list of ints as int64; one of floats, or of rows of four numbers, as float64; else None.
// NumPy takes several times longer, because it first walks the list to find its shape and type.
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

// Numbers the distinct objects of a list by first appearance.
nb::tuple factorize(const nb::list& objects) {
    const std::size_t size = objects.size();
    NewArray<std::int64_t> codes(size);
    nb::dict numbers;
    nb::object previous;
    for (std::size_t i = 0; i < size; ++i) {
        nb::object item = objects[i];
        if (i > 0 && (item.is(previous) || is_same_text(item.ptr(), previous.ptr()))) {
            codes.data[i] = codes.data[i - 1];
            continue;
        }
        if (PyObject* known = PyDict_GetItemWithError(numbers.ptr(), item.ptr())) {
            codes.data[i] = PyLong_AsLongLong(known);
        } else {
            if (PyErr_Occurred()) throw nb::python_error();
            codes.data[i] = static_cast<std::int64_t>(numbers.size());
            numbers[item] = codes.data[i];
        }
        previous = std::move(item);
    }
    return nb::make_tuple(codes.object, numbers.keys());
}

// The same for fixed-width strings, as bytes. Gives the codes and each one's first row.
nb::tuple factorize_records(nb::handle bytes, std::size_t record_size) {
    const auto data = elements<std::uint8_t>(bytes);
    if (record_size == 0) throw nb::value_error("records must not be empty");
    const std::size_t size = data.size() / record_size;
    NewArray<std::int64_t> codes(size);
    Buffer<std::int64_t> first_rows;
    without_gil(size, [&] {
        const auto record = [&](std::size_t row) {
            return std::string_view(reinterpret_cast<const char*>(&data[row * record_size]),
                                    record_size);
        };
        IntegerMap numbers;
        for (std::size_t i = 0; i < size; ++i) {
            if (i > 0 && record(i) == record(i - 1)) {
                codes.data[i] = codes.data[i - 1];
                continue;
            }
            // A record whose hash is taken by another moves on to the next key.
            for (std::uint64_t key = std::hash<std::string_view>{}(record(i));; ++key) {
                if (numbers.insert(std::int64_t(key), Row(first_rows.size())))
                    first_rows.push_back(std::int64_t(i));
                codes.data[i] = numbers.find(std::int64_t(key));
                const auto first = std::size_t(first_rows[codes.data[i]]);
                if (first == i || record(first) == record(i)) break;
            }
        }
    });
    return nb::make_tuple(codes.object, to_array(std::move(first_rows)));
}

}  // namespace

void register_columns(nb::module_& module) {
    module.attr("LARGEST_COORDINATE") = largest_coordinate;
    module.def("box_statistics", statistics);
    module.def("invalid_boxes", invalid_boxes);
    module.def("corners", corners);
    module.def("areas", areas);
    module.def("all_finite", all_finite);
    module.def("unique", distinct);
    module.def("positions", positions);
    module.def("plain_array", plain_array);
    module.def("factorize", factorize);
    module.def("factorize_records", factorize_records);
}

}  // namespace boxeval
