// Helpers for the file readers: reads many small files at once, and interleaves columns into rows.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <map>

#include "bindings/arrays.hpp"
#include "io/lines.hpp"
#include "io/number_rows.hpp"

namespace boxeval {
namespace {

// A `FileError` reaches Python as ValueError(file number, message).
nb::tuple read_lines(const std::filesystem::path& folder,
                     const std::vector<std::filesystem::path>& names, std::int64_t first_number,
                     std::size_t largest, const std::map<std::int64_t, nb::bytes>& decoded) {
    std::map<std::int64_t, std::string_view> texts;
    for (const auto& [number, bytes] : decoded) texts[number] = {bytes.c_str(), bytes.size()};
    Lines lines(largest);
    std::int64_t number = first_number;
    try {
        const nb::gil_scoped_release released;
        for (const std::filesystem::path& name : names) {
            if (const auto text = texts.find(number); text != texts.end()) {
                lines.add_text(text->second, number);
            } else {
                lines.add_file(folder / name, number);
            }
            ++number;
        }
    } catch (const FileError& error) {
        PyErr_SetObject(PyExc_ValueError, nb::make_tuple(number, error.what()).ptr());
        throw nb::python_error();
    }
    return nb::make_tuple(to_array(std::move(lines.files)), to_array(std::move(lines.line_numbers)),
                          to_array(std::move(lines.offsets)), to_array(std::move(lines.bytes)));
}

template <class T>
void interleave_as(const nb::list& columns, PyArrayObject* out) {
    const std::size_t rows = element_count(out) / 4;
    std::array<const T*, 4> from{};
    for (std::size_t k = 0; k < 4; ++k) {
        const auto column = elements<T>(columns[k]);
        if (column.size() != rows) throw nb::value_error("columns differ in length");
        from[k] = column.data();
    }
    T* to = static_cast<T*>(PyArray_DATA(out));
    without_gil(rows, [=] {
        for (std::size_t row = 0; row < rows; ++row)
            for (std::size_t k = 0; k < 4; ++k) to[(4 * row) + k] = from[k][row];
    });
}

void interleave(const nb::list& columns, nb::handle boxes) {
    PyArrayObject* out = contiguous_array(boxes);
    if (columns.size() != 4 || !out || !PyArray_ISWRITEABLE(out) ||
        !(holds<double>(out) || holds<float>(out)))
        throw nb::type_error("expected four columns and a float array to fill");
    holds<double>(out) ? interleave_as<double>(columns, out) : interleave_as<float>(columns, out);
}

nb::object parse_numbers(const nb::bytes& data, const nb::bytes& delimiter,
                         const nb::bytes& kinds) {
    const std::string_view text(data.c_str(), data.size());
    const std::size_t rows = without_gil(text.size(), [&] { return count_rows(text); });
    // Blank lines would otherwise be given room for every column.
    if (rows * kinds.size() > text.size()) return nb::none();
    nb::list arrays;
    std::vector<NumberColumn> columns;
    for (const char kind : std::string_view(kinds.c_str(), kinds.size())) {
        NumberColumn& column = columns.emplace_back();
        if (kind == 'r') {
            const NewArray<double> array(rows);
            column.reals = array.data, arrays.append(array.object);
        } else if (kind == 'i') {
            const NewArray<std::int64_t> array(rows);
            column.integers = array.data, arrays.append(array.object);
        }
    }
    const char between = delimiter.c_str()[0];
    const bool is_plain =
        without_gil(text.size(), [&] { return parse_number_rows(text, between, columns); });
    return is_plain ? nb::object(arrays) : nb::none();
}

}  // namespace

void register_readers(nb::module_ module) {
    module.def("read_lines", read_lines);
    module.def("parse_numbers", parse_numbers);
    module.def("interleave", interleave);
}

}  // namespace boxeval
