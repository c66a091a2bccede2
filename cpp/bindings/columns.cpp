// Checks and conversions of single columns.
#include <string_view>
#include <unordered_map>

#include "bindings/arrays.hpp"
#include "core/survey.hpp"

namespace boxeval {
namespace {

nb::tuple survey(nb::handle boxes, nb::handle format) {
    const BoxArray array = require_boxes(boxes, format);
    const BoxSurvey found =
        without_gil(array.size, [&] { return survey_boxes(array.coordinates, array.size, 0); });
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
    return to_array(without_gil(column.size(), [&] { return distinct_values(column, threads); }));
}

nb::object positions(nb::handle values, nb::handle among, int threads) {
    const auto column = elements<std::int64_t>(values);
    const auto table = elements<std::int64_t>(among);
    NewArray<Row> found(column.size());
    without_gil(column.size(), [&] { find_positions(column, table, found.data, threads); });
    return found.object;
}

// Numbers the distinct objects of a list by first appearance.
nb::tuple number_objects(const nb::list& objects) {
    const std::size_t size = objects.size();
    NewArray<std::int64_t> codes(size);
    nb::dict numbers;
    nb::object previous;
    for (std::size_t i = 0; i < size; ++i) {
        nb::object item = objects[i];
        if (item.is(previous)) {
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
nb::tuple number_records(nb::handle bytes, std::size_t record_size) {
    const auto data = elements<std::uint8_t>(bytes);
    if (record_size == 0) throw nb::value_error("records must not be empty");
    const std::size_t size = data.size() / record_size;
    NewArray<std::int64_t> codes(size);
    Buffer<std::int64_t> first_rows;
    without_gil(size, [&] {
        std::unordered_map<std::string_view, std::int64_t> numbers;
        std::string_view previous;
        for (std::size_t i = 0; i < size; ++i) {
            const std::string_view record(reinterpret_cast<const char*>(&data[i * record_size]),
                                          record_size);
            if (record == previous) {
                codes.data[i] = codes.data[i - 1];
                continue;
            }
            const auto [entry, is_new] = numbers.try_emplace(record, first_rows.size());
            if (is_new) first_rows.push_back(static_cast<std::int64_t>(i));
            codes.data[i] = entry->second;
            previous = record;
        }
    });
    return nb::make_tuple(codes.object, to_array(std::move(first_rows)));
}

}  // namespace

void register_columns(nb::module_& module) {
    module.attr("LARGEST_COORDINATE") = largest_coordinate;
    module.def("survey_boxes", survey);
    module.def("invalid_boxes", invalid_boxes);
    module.def("corners", corners);
    module.def("areas", areas);
    module.def("all_finite", all_finite);
    module.def("distinct", distinct);
    module.def("positions", positions);
    module.def("number_objects", number_objects);
    module.def("number_records", number_records);
}

}  // namespace boxeval
