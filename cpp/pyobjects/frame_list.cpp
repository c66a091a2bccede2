#include "pyobjects/frame_list.hpp"

#include <numeric>
#include <tuple>

namespace boxeval {
namespace {

using Field = FrameList::Field;

// As `Boxes` calls the fields, and then the other keys that they go by.
constexpr std::pair<std::string_view, Field> keys[] = {
    {"boxes", Field::boxes},       {"score", Field::score},        {"label", Field::label},
    {"track", Field::track},       {"area", Field::area},          {"crowd", Field::crowd},
    {"ignore", Field::ignore},     {"image_id", Field::image_id},  {"sequence", Field::sequence},
    {"scores", Field::score},      {"labels", Field::label},       {"class_labels", Field::label},
    {"iscrowd", Field::crowd},     {"difficult", Field::ignore},   {"frame", Field::image_id},
    {"confidence", Field::score},  {"conf", Field::score},         {"classes", Field::label},
    {"class_id", Field::label},    {"class_ids", Field::label},    {"cls", Field::label},
    {"category_id", Field::label}, {"category_ids", Field::label}, {"is_crowd", Field::crowd},
    {"areas", Field::area},        {"track_id", Field::track},     {"track_ids", Field::track},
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

void FrameList::note_type(Field field, bool is_text, std::size_t index, nb::handle converter) {
    (is_text ? met_.strings : met_.integers) |= 1U << field;
    if (met_.strings & met_.integers) converter.attr("refuse_type")(name_of(field), index, is_text);
}

void FrameList::add_frame(const Values& values, std::size_t index, nb::handle converter) {
    nb::object given = values[boxes].is_valid() ? values[boxes] : nb::none();
    if (!ready_boxes(given, {})) given = converter.attr("boxes")(given, index);
    const std::size_t before = rows(), count = require_boxes(given, {}).size;
    auto* array = reinterpret_cast<PyArrayObject*>(given.ptr());
    if (!append_as<double>(array, 4 * count, boxes_)) append_as<float>(array, 4 * count, boxes_);
    sizes_.push_back(std::int64_t(count));

    const auto add = [&]<class T>(Field field, Buffer<T>& column, T missing) {
        const bool has = values[field].is_valid(), had = (met_.columns >> field & 1) != 0;
        // A flag or an area has a default, but a score or label left out of some frames has none.
        if (field <= label && count > 0 && (met_.columns >> boxes & 1) && has != had) {
            converter.attr("refuse_gap")(name_of(field), index, has);
        }
        if (!has) return;
        if (count > 0) column.resize(before, missing), met_.columns |= 1U << field;
        bool is_text = false;
        if (!append_values(values[field], count, column)) {
            const nb::object converted =
                converter.attr("column")(name_of(field), values[field], count, index);
            is_text = nb::cast<bool>(converted[1]);
            if (!append_values(nb::object(converted[0]), count, column))
                throw nb::type_error("conversion failed");
        }
        if (field == label && count > 0) note_type(field, is_text, index, converter);
    };
    add(score, score_, 0.0);
    add(label, label_, std::int64_t{0});
    add(track, track_, std::int64_t{-1});
    add(area, area_, no_area);
    add(crowd, crowd_, std::uint8_t{0});
    add(ignore, ignore_, std::uint8_t{0});
    if (count > 0) met_.columns |= 1U << boxes;
}

void FrameList::add_id(Field field, nb::object id, std::size_t index, nb::object& list,
                       nb::handle converter) {
    const bool had = ((met_.integers | met_.strings) >> field & 1) != 0;
    const bool is_first = index == 0 && (met_.columns >> fields & 1) == 0;
    if (!is_first && id.is_valid() != had)
        converter.attr("refuse_gap")(name_of(field), index, !had);
    if (!id.is_valid()) return;
    int overflow = 0;
    if (!PyLong_CheckExact(id.ptr()) && PyArray_IsScalar(id.ptr(), Integer)) id = nb::int_(id);
    if (PyLong_CheckExact(id.ptr())) PyLong_AsLongLongAndOverflow(id.ptr(), &overflow);
    if (overflow != 0 || !(PyLong_CheckExact(id.ptr()) || PyUnicode_CheckExact(id.ptr()))) {
        id = converter.attr("frame_id")(name_of(field), id, index);
    }
    note_type(field, PyUnicode_CheckExact(id.ptr()), index, converter);
    if (index == 0) list = nb::list();
    nb::borrow<nb::list>(list).append(id);
}

// Among those of the last `append`, whose boxes are checked in one pass; or the number of frames.
std::size_t FrameList::first_invalid_frame() {
    const auto are_valid = [this](std::size_t first, std::size_t count) {
        BoxStatistics statistics;
        for (std::size_t done = 0; done < count; done += 256) {
            const Rows some{nullptr, first + done, std::min<std::size_t>(256, count - done)};
            kernels().box_statistics(stage_.load({{boxes_.data(), false}, format_}, some),
                                     statistics);
        }
        return statistics.valid;
    };
    if (are_valid(before_.rows, rows() - before_.rows)) return sizes_.size();
    std::size_t frame = before_.frames;
    for (std::size_t first = before_.rows; are_valid(first, sizes_[frame]);)
        first += sizes_[frame++];
    return frame;
}

nb::tuple FrameList::append(const nb::list& entries, nb::handle converter) try {
    // With fewer rows, no frame can be past the engine's limit.
    constexpr std::size_t many_rows = 8192;
    before_ = {sizes_.size(), rows(), met_};
    nb::object image_ids = nb::none(), sequences = nb::none();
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
                const int field = field_of(key);
                if (field < 0 || value == Py_None) continue;
                if (values[field].is_valid()) converter.attr("refuse_twice")(name_of(field), index);
                values[field] = nb::borrow(value);
            }
        }
        add_frame(values, index, converter);
        add_id(image_id, std::move(values[image_id]), index, image_ids, converter);
        add_id(sequence, std::move(values[sequence]), index, sequences, converter);
        met_.columns |= 1U << fields;  // Some entry has come.
    }
    if (const std::size_t frame = first_invalid_frame(); frame < sizes_.size()) {
        const std::size_t first =
            std::accumulate(sizes_.begin(), sizes_.begin() + frame, std::int64_t{0});
        NewArray<double> invalid(sizes_[frame], 4);
        std::copy_n(&boxes_[4 * first], 4 * sizes_[frame], invalid.data);
        converter.attr("refuse_boxes")(invalid.object, frame - before_.frames);
    }
    return nb::make_tuple(image_ids, sequences, sizes_.size() + rows(),
                          met_ != before_.met || rows() - before_.rows >= many_rows);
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
    std::apply([&](auto&... column) { (cut(column, before_.rows), ...); },
               std::tie(score_, label_, track_, area_, crowd_, ignore_));
    met_ = before_.met;
}

void FrameList::clear() {
    before_ = {0, 0, met_};
    undo();
}

nb::tuple FrameList::columns() const {
    NewArray<double> corners(rows(), 4);
    std::copy_n(boxes_.data(), 4 * rows(), corners.data);
    nb::dict others;
    const auto add = [&](Field field, const auto& column, auto missing) {
        if (met_.columns >> field & 1) others[name_of(field)] = copy_of(column, rows(), missing);
    };
    add(score, score_, 0.0);
    add(label, label_, std::int64_t{0});
    add(track, track_, std::int64_t{-1});
    add(area, area_, no_area);
    add(crowd, crowd_, false);
    add(ignore, ignore_, false);
    return nb::make_tuple(copy_of(sizes_, sizes_.size(), std::int64_t{0}), corners.object, others,
                          (met_.strings >> label & 1) != 0);
}

}  // namespace boxeval
