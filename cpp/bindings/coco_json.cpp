// Reads lists of JSON records into columns. Python chooses which lists and keys to read.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <map>

#include "bindings/arrays.hpp"
#include "io/json_document.hpp"

namespace boxeval {
namespace {

using FieldRequest = std::tuple<std::string, nb::str, std::string>;
using ListRequest = std::pair<std::vector<std::string>, std::vector<FieldRequest>>;

json::Kind kind_of(nb::handle name) {
    const int kind = choice_of(name, {"id", "id_list", "real", "size", "box", "flag", "text"});
    if (kind < 0) throw nb::value_error("unknown kind of field");
    return static_cast<json::Kind>(kind);
}

nb::object to_python(json::List& list) {
    if (list.found_as.empty()) return nb::none();
    nb::dict columns;
    for (std::size_t i = 0; i < list.fields.size(); ++i) {
        json::Column& column = list.table.columns[i];
        if (column.rows == 0) continue;
        columns[list.fields[i].key.c_str()] = nb::make_tuple(
            to_array(std::move(column.cells)), to_array(std::move(column.missing)),
            to_array(std::move(column.owners)), column.first_integer, column.first_string);
    }
    return nb::make_tuple(list.found_as, list.table.rows, columns, list.table.has_more);
}

nb::tuple read_lists(platform::FileHandle handle, std::size_t size,
                     const std::vector<ListRequest>& requests, int threads,
                     std::size_t chunk_bytes) {
    std::map<std::string, json::Texts> pools;
    std::vector<json::List> lists;
    for (const auto& [keys, fields] : requests) {
        json::List& list = lists.emplace_back(json::List{keys, {}});
        for (const auto& [key, kind, pool] : fields) {
            list.fields.push_back({key, kind_of(kind), &pools[pool]});
        }
    }
    json::Options options{.threads = threads};
    if (chunk_bytes > 0) options.chunk_bytes = chunk_bytes;
    without_gil(size, [&] { json::read_document({handle, size}, options, lists); });

    nb::list found;
    for (json::List& list : lists) found.append(to_python(list));
    nb::dict texts;
    for (auto& [name, pool] : pools) {
        if (pool.size() == 0) continue;
        texts[name.c_str()] =
            nb::make_tuple(to_array(std::move(pool.bytes)), to_array(std::move(pool.offsets)));
    }
    return nb::make_tuple(found, texts);
}

}  // namespace

void register_coco_json(nb::module_ module) { module.def("read_lists", read_lists); }

}  // namespace boxeval
