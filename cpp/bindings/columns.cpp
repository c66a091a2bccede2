// Checks and conversions of single columns.
#include <string_view>

#include "bindings/arrays.hpp"
#include "support/factorize.hpp"
#include "support/statistics.hpp"

namespace boxeval {
namespace {

nb::tuple statistics(nb::handle boxes, nb::handle format) {
    const BoxArray array = require_boxes(boxes, format);
    const BoxStatistics found =
        without_gil(array.size, [&] { return box_statistics(array.coordinates, array.size, 0); });
    return nb::make_tuple(found.valid, found.extent, found.pixel_like, found.may_have_padding,
                          found.checksum);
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

nb::object unique(nb::handle values, int threads) {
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

// Factorizes fixed-width byte records, in order of first appearance. Returns each row's code, and
// each code's first row.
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
        first_rows = factorize_texts({codes.data, size}, record);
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
    module.def("unique", unique);
    module.def("positions", positions);
    module.def("factorize_records", factorize_records);
}

}  // namespace boxeval
