// What the file readers need: many small files at once, and columns made into rows.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstring>

#include "bindings/arrays.hpp"
#include "io/folder.hpp"
#include "io/xml.hpp"

namespace boxeval {
namespace {

// Calls add(bytes, number) for each file. `names` has a NUL between one name and the next.
// A failure reaches Python as ValueError(number of the file, what is wrong).
template <class Add>
void for_each_file(const nb::bytes& path, const nb::bytes& names, std::size_t largest, Add add) {
    const std::string folder_path(path.c_str());
    const char* name = names.c_str();
    const char* const end = name + names.size();
    std::int64_t number = 0;
    try {
        const nb::gil_scoped_release released;
        Folder folder(folder_path, largest);
        for (; name < end; name += std::strlen(name) + 1, ++number) add(folder.read(name), number);
    } catch (const FileError& error) {
        PyErr_SetObject(PyExc_ValueError, nb::make_tuple(number, error.what()).ptr());
        throw nb::python_error();
    }
}

nb::tuple to_tuple(PlacedStrings& strings) {
    return nb::make_tuple(to_array(std::move(strings.places)), to_array(std::move(strings.offsets)),
                          to_array(std::move(strings.bytes)));
}

nb::tuple read_lines(const nb::bytes& folder, const nb::bytes& names, std::size_t largest) {
    PlacedStrings lines;
    for_each_file(folder, names, largest,
                  [&](std::string_view text, std::int64_t file) { add_lines(text, file, lines); });
    return to_tuple(lines);
}

const Expat& python_expat() {
    const auto* expat = static_cast<const Expat*>(PyCapsule_Import(Expat::capsule, 0));
    if (!expat) throw nb::python_error();
    if (std::strcmp(expat->magic, Expat::expected_magic) != 0 ||
        expat->size < static_cast<int>(sizeof(Expat)))
        throw nb::import_error("this Python's pyexpat has an interface that boxeval does not know");
    return *expat;
}

nb::list read_xml(const nb::bytes& folder, const nb::bytes& names, std::size_t largest,
                  const std::vector<std::string>& paths) {
    XmlCollector collector(python_expat(), paths);
    for_each_file(folder, names, largest, [&](std::string_view text, std::int64_t file) {
        collector.add_document(text, file);
    });
    nb::list columns;
    for (PlacedStrings& strings : collector.found) columns.append(to_tuple(strings));
    return columns;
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

}  // namespace

void register_adapters(nb::module_ module) {
    module.attr("PLACE_BITS") = place_bits;
    module.def("read_lines", read_lines);
    module.def("read_xml", read_xml);
    module.def("interleave", interleave);
}

}  // namespace boxeval
