#include "bindings/frame_list.hpp"

#include <cmath>

namespace boxeval {
namespace {

using Field = FrameList::Field;

// As `Boxes` calls the fields, and then the other keys that they go by.
constexpr std::pair<std::string_view, Field> keys[] = {
    {"boxes", Field::boxes},   {"score", Field::score},       {"label", Field::label},
    {"track", Field::track},   {"area", Field::area},         {"crowd", Field::crowd},
    {"ignore", Field::ignore}, {"image_id", Field::image_id}, {"sequence", Field::sequence},
    {"scores", Field::score},  {"labels", Field::label},      {"class_labels", Field::label},
    {"iscrowd", Field::crowd}, {"difficult", Field::ignore},  {"frame", Field::image_id},
};

const char* name_of(int field) { return keys[field].first.data(); }

int field_of(PyObject* key) {
    if (!PyUnicode_Check(key) || !PyUnicode_IS_ASCII(key)) return -1;
    const std::string_view text(static_cast<const char*>(PyUnicode_DATA(key)),
                                PyUnicode_GET_LENGTH(key));
    for (const auto& [name, field] : keys) {
        if (name == text) return field;
    }
    return -1;
}

template <class From, class To>
bool append_as(PyArrayObject* array, std::size_t count, Buffer<To>& column) {
    if (PyArray_TYPE(array) != numpy_type<From>()) return false;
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

// False unless `object` is a plain array of `count` values that are fit for the column.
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

template <class T, class Stored>
nb::object copy_of(const Buffer<Stored>& column, std::size_t rows, T missing) {
    NewArray<T> copy(rows);
    std::fill(std::copy(column.begin(), column.end(), copy.data), copy.data + rows, missing);
    return copy.object;
}

constexpr double no_area = std::numeric_limits<double>::quiet_NaN();

}  // namespace

FrameList::FrameList(nb::handle box_format) {
    const int choice = choice_of(box_format, {"xyxy", "xywh", "cxcywh"});
    if (choice < 0) throw nb::value_error("expected a box format");
    format_ = static_cast<BoxFormat>(choice);
}

void FrameList::add_frame(const Values& values, std::size_t index, nb::handle converter) {
    const auto is_valid = [&](const std::optional<BoxArray>& array) {
        if (!array) return false;
        BoxSurvey survey;
        kernels().survey_boxes(
            stage_.load({array->coordinates.values, format_}, {nullptr, 0, array->size}), survey);
        return survey.valid;
    };
    nb::object given = values[boxes].is_valid() ? values[boxes] : nb::none();
    if (!is_valid(ready_boxes(given, {}))) given = converter.attr("boxes")(given, index);
    const std::size_t before = rows(), count = require_boxes(given, {}).size;
    auto* array = reinterpret_cast<PyArrayObject*>(given.ptr());
    if (!append_as<double>(array, 4 * count, boxes_)) append_as<float>(array, 4 * count, boxes_);
    sizes_.push_back(std::int64_t(count));

    const auto add = [&]<class T>(Field field, Buffer<T>& column, T missing) {
        const bool has = values[field].is_valid(), had = (columns_ >> field & 1) != 0;
        // A flag or an area has a default, but a score or label left out of some frames has none.
        if (field <= label && count > 0 && (columns_ & 1) && has != had)
            converter.attr("refuse_gap")(name_of(field), index, has);
        if (!has) return;
        if (count > 0) column.resize(before, missing), columns_ |= 1U << field;
        if (append_values(values[field], count, column)) {
            if (field == label && count > 0) columns_ |= 1U << fields;  // Labels came as numbers.
            return;
        }
        const nb::object converted =
            converter.attr("column")(name_of(field), values[field], count, index);
        if (!append_values(converted, count, column)) throw nb::type_error("conversion failed");
    };
    add(score, score_, 0.0);
    add(label, label_, std::int64_t{0});
    add(track, track_, std::int64_t{-1});
    add(area, area_, no_area);
    add(crowd, crowd_, std::uint8_t{0});
    add(ignore, ignore_, std::uint8_t{0});
    if (count > 0) columns_ |= 1U << boxes;
}

nb::tuple FrameList::append(const nb::list& entries, nb::handle converter) {
    nb::object ids[] = {nb::none(), nb::none()};
    for (std::size_t index = 0; index < entries.size(); ++index) {
        nb::object entry = entries[index];
        Values values;
        if (PyArray_CheckExact(entry.ptr())) {
            values[boxes] = entry;
        } else {
            if (!PyDict_CheckExact(entry.ptr()))
                entry = nb::cast<nb::dict>(converter.attr("entry")(entry, index));
            PyObject *key = nullptr, *value = nullptr;
            for (Py_ssize_t position = 0; PyDict_Next(entry.ptr(), &position, &key, &value);) {
                if (const int field = field_of(key); field >= 0 && value != Py_None)
                    values[field] = nb::borrow(value);
            }
        }
        add_frame(values, index, converter);

        for (const Field field : {image_id, sequence}) {
            nb::object& list = ids[field - image_id];
            nb::object& id = values[field];
            if (index > 0 && id.is_valid() == list.is_none())
                converter.attr("refuse_gap")(name_of(field), index, id.is_valid());
            if (!id.is_valid()) continue;
            int overflow = 0;
            if (PyArray_IsScalar(id.ptr(), Integer)) id = nb::int_(id);
            if (PyLong_CheckExact(id.ptr())) PyLong_AsLongLongAndOverflow(id.ptr(), &overflow);
            if (overflow != 0 || !(PyLong_CheckExact(id.ptr()) || PyUnicode_CheckExact(id.ptr()))) {
                id = converter.attr("frame_id")(name_of(field), id, index);
            }
            if (index == 0) list = nb::list();
            nb::borrow<nb::list>(list).append(id);
        }
    }
    return nb::make_tuple(ids[0], ids[1]);
}

void FrameList::rewind(const Mark& mark) {
    const auto [frames, kept, columns] = mark;
    const auto cut = [](auto& column, std::size_t size) {
        column.resize(std::min(column.size(), size));
    };
    cut(sizes_, frames);
    cut(boxes_, 4 * kept);
    std::apply([&, size = kept](auto&... column) { (cut(column, size), ...); },
               std::tie(score_, label_, track_, area_, crowd_, ignore_));
    columns_ = columns;
}

nb::tuple FrameList::columns() const {
    NewArray<double> corners(rows(), 4);
    std::copy_n(boxes_.data(), 4 * rows(), corners.data);
    nb::dict others;
    const auto add = [&](Field field, const auto& column, auto missing) {
        if (columns_ >> field & 1) others[name_of(field)] = copy_of(column, rows(), missing);
    };
    add(score, score_, 0.0);
    add(label, label_, std::int64_t{0});
    add(track, track_, std::int64_t{-1});
    add(area, area_, no_area);
    add(crowd, crowd_, false);
    add(ignore, ignore_, false);
    return nb::make_tuple(copy_of(sizes_, sizes_.size(), std::int64_t{0}), corners.object, others);
}

}  // namespace boxeval
