#include "pyobjects/frame_list.hpp"

#include <nanobind/stl/string.h>

#include <bit>
#include <string_view>

namespace boxeval {
namespace {

constexpr std::uint64_t bit(std::size_t field) { return std::uint64_t{1} << field; }

constexpr long unknown_key = 64;

template <class T>
constexpr T missing = std::is_floating_point_v<T> ? std::numeric_limits<T>::quiet_NaN()
                      : std::is_signed_v<T>       ? T(-1)
                                                  : T(0);

template <class From, class To>
bool append_as(PyArrayObject* array, std::size_t count, Buffer<To>& column) {
    if (!holds<From>(array)) return false;
    const auto* values = static_cast<const From*>(PyArray_DATA(array));
    if constexpr (sizeof(To) == 1) {
        if (std::any_of(values, values + count, [](From flag) { return flag != 0 && flag != 1; }))
            return false;
    }
    const std::size_t before = column.size();
    column.resize(before + count);
    std::copy_n(values, count, column.data() + before);
    return true;
}

// Returns false unless `object` is a plain array of `count` values that are valid for the column.
template <class To>
bool append_values(nb::handle object, std::size_t count, Buffer<To>& column) {
    PyArrayObject* array = contiguous_array(object);
    if (!array || PyArray_NDIM(array) != 1 || element_count(array) != count) return false;
    if constexpr (std::is_floating_point_v<To>) {
        constexpr double largest = std::numeric_limits<double>::max();
        if (!holds<double>(array) && !holds<float>(array)) return false;
        if (!kernels().all_within({PyArray_DATA(array), holds<float>(array)}, 0, count, -largest,
                                  largest))
            return false;
        return append_as<double>(array, count, column) || append_as<float>(array, count, column);
    } else {
        if (PyArray_TYPE(array) == NPY_BOOL) {
            const auto* flags = static_cast<const bool*>(PyArray_DATA(array));
            for (std::size_t i = 0; i < count; ++i) column.push_back(is_set(flags, i));
            return true;
        }
        return append_as<std::int64_t>(array, count, column) ||
               append_as<std::int32_t>(array, count, column) ||
               append_as<std::uint8_t>(array, count, column);
    }
}

// A view of a plain PyTorch tensor on the CPU. Anything else is left to the converter.
nb::object as_array(nb::object value) {
    if (std::string_view(Py_TYPE(value.ptr())->tp_name) != "Tensor") return value;
    nb::object array = nb::steal(PyObject_CallMethod(value.ptr(), "numpy", nullptr));
    if (array.is_valid()) return array;
    if (!PyErr_ExceptionMatches(PyExc_Exception)) throw nb::python_error();
    PyErr_Clear();
    return value;
}

template <class Stored>
nb::object copy_of(const Buffer<Stored>& column, std::size_t rows) {
    NewArray<std::conditional_t<sizeof(Stored) == 1, bool, Stored>> copy(rows);
    std::fill(std::copy(column.begin(), column.end(), copy.data), copy.data + rows,
              missing<Stored>);
    return copy.object;
}

}  // namespace

FrameList::FrameList(nb::handle box_format, const nb::list& columns, nb::dict keys)
    : keys_(std::move(keys)) {
    const int choice = choice_of(box_format, {"xyxy", "xywh", "cxcywh"});
    if (choice < 0 || columns.size() < first_column || columns.size() > 64)
        throw nb::value_error("expected a box format and 3 to 64 columns");
    format_ = static_cast<BoxFormat>(choice);
    for (const nb::handle column : columns) {
        Field field{nb::cast<std::string>(column[0]), {}};
        if (nb::cast<bool>(column[2])) required_ |= bit(fields_.size());
        const int kind = choice_of(nb::object(column[1]), {"real", "flag"});
        if (kind == 0) field.values = Buffer<double>();
        if (kind == 1) field.values = Buffer<std::uint8_t>();
        fields_.push_back(std::move(field));
    }
}

void FrameList::note_type(std::size_t field, bool is_text, std::size_t index,
                          nb::handle converter) {
    (is_text ? seen_.strings : seen_.integers) |= bit(field);
    if (seen_.strings & seen_.integers)
        converter.attr("refuse_type")(fields_[field].name, index, is_text);
}

long FrameList::code_of(PyObject* key, std::size_t position) {
    auto& [last_key, last_code] = last_keys_[position % last_keys_.size()];
    if (key == last_key.ptr()) return last_code;
    if (!PyUnicode_Check(key)) return unknown_key;
    nb::object held = nb::borrow(key);
    PyObject* found = PyDict_GetItemWithError(keys_.ptr(), key);
    if (!found && PyErr_Occurred()) throw nb::python_error();
    const long code = found ? PyLong_AsLong(found) : unknown_key;
    if (PyUnicode_CheckExact(key)) last_key = std::move(held), last_code = code;
    return code;
}

std::uint64_t FrameList::find_values(nb::handle entry, Values& values, std::size_t index,
                                     nb::handle converter) {
    std::uint64_t found = 0, settled = 0, repeated = 0;
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(entry.ptr(), &position, &key, &value);) {
        if (value == Py_None) continue;
        nb::object held = nb::borrow(value);  // A subclass of str can run code in the lookup.
        const long code = code_of(key, position);
        if (code == unknown_key) continue;
        const std::size_t field = code < 0 ? ~code : code;
        nb::object& slot = values.at(field);
        repeated |= found & bit(field);
        if (code < 0 && (found & bit(field))) continue;
        if (settled & bit(field)) converter.attr("refuse_twice")(fields_[field].name, index);
        if (code >= 0) settled |= bit(field);
        found |= bit(field);
        slot = std::move(held);
    }
    // Two synonyms are ambiguous, unless a usual key settles the matter.
    if (const std::uint64_t open = repeated & ~settled)
        converter.attr("refuse_twice")(fields_[std::countr_zero(open)].name, index);
    return found;
}

void FrameList::add_frame(const Values& values, std::uint64_t found, std::size_t index,
                          nb::handle converter) {
    nb::object given = values[boxes].is_valid() ? as_array(values[boxes]) : nb::none();
    if (!ready_boxes(given, {})) given = converter.attr("boxes")(given, index);
    const std::size_t before = rows(), count = require_boxes(given, {}).size;
    auto* array = reinterpret_cast<PyArrayObject*>(given.ptr());
    if (!append_as<double>(array, 4 * count, boxes_)) append_as<float>(array, 4 * count, boxes_);
    sizes_.push_back(std::int64_t(count));

    constexpr std::uint64_t columns = ~(bit(first_column) - 1);
    const std::uint64_t gaps = (found ^ seen_.columns) & required_ & columns;
    if (gaps && count > 0 && (seen_.columns & bit(boxes))) {
        const int field = std::countr_zero(gaps);
        converter.attr("refuse_gap")(fields_[field].name, index, (found & bit(field)) != 0);
    }
    for (std::uint64_t left = found & columns; left; left &= left - 1) {
        const int field = std::countr_zero(left);
        const std::string& name = fields_[field].name;
        const auto add = [&]<class T>(Buffer<T>& column) {
            if (count > 0 && column.size() != before) column.resize(before, missing<T>);
            if (append_values(as_array(values[field]), count, column)) return false;
            const nb::object converted =
                converter.attr("column")(name, values[field], count, index);
            if (!append_values(nb::object(converted[0]), count, column))
                throw nb::type_error("conversion failed");
            return nb::cast<bool>(converted[1]);
        };
        const bool is_text = std::visit(add, fields_[field].values);
        if (count == 0) continue;
        seen_.columns |= bit(field);
        note_type(field, is_text, index, converter);
    }
    if (count > 0) seen_.columns |= bit(boxes);
}

void FrameList::add_id(std::size_t field, nb::object id, std::size_t index, nb::object& list,
                       nb::handle converter) {
    const bool had = ((seen_.integers | seen_.strings) & bit(field)) != 0;
    if (seen_.any_entry && id.is_valid() != had)
        converter.attr("refuse_gap")(fields_[field].name, index, !had);
    if (!id.is_valid()) return;
    int overflow = 0;
    if (!PyLong_CheckExact(id.ptr()) && PyArray_IsScalar(id.ptr(), Integer)) id = nb::int_(id);
    if (PyLong_CheckExact(id.ptr())) PyLong_AsLongLongAndOverflow(id.ptr(), &overflow);
    if (overflow != 0 || !(PyLong_CheckExact(id.ptr()) || PyUnicode_CheckExact(id.ptr()))) {
        id = converter.attr("frame_id")(fields_[field].name, id, index);
    }
    note_type(field, PyUnicode_CheckExact(id.ptr()), index, converter);
    if (index == 0) list = nb::list();
    nb::borrow<nb::list>(list).append(id);
}

// Shows the converter each frame of the last `append` that has an invalid box. The boxes are first
// checked together, in one pass.
void FrameList::check_boxes(nb::handle converter) {
    const auto are_valid = [this](std::size_t first, std::size_t count) {
        BoxStatistics statistics;
        for (std::size_t done = 0; done < count; done += 256) {
            const Rows some{nullptr, first + done, std::min<std::size_t>(256, count - done)};
            kernels().box_statistics(stage_.load({{boxes_.data(), false}, format_}, some),
                                     statistics);
        }
        return statistics.valid;
    };
    if (are_valid(before_.rows, rows() - before_.rows)) return;
    std::size_t first = before_.rows;
    for (std::size_t frame = before_.frames; frame < sizes_.size(); first += sizes_[frame++]) {
        if (are_valid(first, sizes_[frame])) continue;
        NewArray<double> invalid(sizes_[frame], 4);
        std::copy_n(&boxes_[4 * first], 4 * sizes_[frame], invalid.data);
        converter.attr("check_boxes")(invalid.object, frame - before_.frames);
    }
}

nb::tuple FrameList::append(const nb::list& entries, nb::handle converter) try {
    // With fewer rows than this, no frame can exceed `most_overlapping_pairs`.
    constexpr std::size_t many_rows = 8192;
    before_ = {sizes_.size(), rows(), seen_};
    nb::object image_ids = nb::none(), sequences = nb::none();
    Values values(fields_.size());
    for (std::size_t index = 0; index < entries.size(); ++index) {
        nb::object entry = entries[index];
        for (nb::object& value : values) value.reset();
        std::uint64_t found = 0;
        if (PyArray_CheckExact(entry.ptr())) {
            values[boxes] = entry;
        } else {
            if (!PyDict_CheckExact(entry.ptr()))
                entry = nb::cast<nb::dict>(converter.attr("entry")(entry, index));
            found = find_values(entry, values, index, converter);
        }
        add_frame(values, found, index, converter);
        add_id(image_id, std::move(values[image_id]), index, image_ids, converter);
        add_id(sequence, std::move(values[sequence]), index, sequences, converter);
        seen_.any_entry = true;
    }
    check_boxes(converter);
    return nb::make_tuple(image_ids, sequences, sizes_.size() + rows(),
                          seen_ != before_.seen || rows() - before_.rows >= many_rows);
} catch (...) {
    undo();
    throw;
}

void FrameList::undo() {
    const auto cut = [](auto& column, std::size_t size) {
        column.resize(std::min(column.size(), size));
    };
    cut(sizes_, before_.frames);
    cut(boxes_, 4 * before_.rows);
    for (Field& field : fields_)
        std::visit([&](auto& column) { cut(column, before_.rows); }, field.values);
    seen_ = before_.seen;
}

void FrameList::clear() {
    before_ = {0, 0, seen_};
    undo();
}

nb::tuple FrameList::columns() const {
    NewArray<double> corners(rows(), 4);
    std::copy_n(boxes_.data(), 4 * rows(), corners.data);
    nb::dict others;
    for (std::size_t field = first_column; field < fields_.size(); ++field) {
        if (!(seen_.columns & bit(field))) continue;
        const auto copy = [&](const auto& column) { return copy_of(column, rows()); };
        others[fields_[field].name.c_str()] = nb::make_tuple(
            std::visit(copy, fields_[field].values), (seen_.strings & bit(field)) != 0);
    }
    return nb::make_tuple(copy_of(sizes_, sizes_.size()), corners.object, others);
}

}  // namespace boxeval
