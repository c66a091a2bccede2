// Reads a list of COCO's dicts into columns.
#include <array>

#include "bindings/data.hpp"

namespace boxeval {
namespace {

// Results are predictions as `loadRes` receives them: without ids, and with areas from their boxes.
enum class Role { annotations, predictions, results };

nb::object interned(const char* text) { return nb::steal(PyUnicode_InternFromString(text)); }

struct Keys {
    nb::object image = interned("image_id"), category = interned("category_id"),
               id = interned("id"), box = interned("bbox"), score = interned("score"),
               area = interned("area"), crowd = interned("iscrowd"), ignore = interned("ignore");
};

class Record {
  public:
    Record(nb::object fields, std::size_t row) : fields_(std::move(fields)), row_(row) {}

    // Returns null if the key is missing or its value is None.
    nb::object find(nb::handle key) const {
        nb::object value;
        if (PyDict_CheckExact(fields_.ptr())) {
            value = nb::borrow(PyDict_GetItemWithError(fields_.ptr(), key.ptr()));
            if (!value.is_valid() && PyErr_Occurred()) throw nb::python_error();
        } else if (nb::hasattr(fields_, "get")) {
            value = fields_.attr("get")(key);
        } else {
            refuse(PyUnicode_FromFormat("got %.80R, expected a dict", fields_.ptr()));
        }
        return value.is_none() ? nb::object() : value;
    }

    nb::object require(nb::handle key) const {
        nb::object value = find(key);
        if (!value.is_valid())
            refuse(PyUnicode_FromFormat("got no %U, expected one in every record", key.ptr()));
        return value;
    }

    // An array or tensor of one element stands for that element.
    nb::object single(nb::handle key, nb::handle value) const {
        PyObject* object = value.ptr();
        if (PyLong_Check(object) || PyUnicode_Check(object) || PyArray_IsScalar(object, Generic) ||
            !nb::hasattr(value, "item")) {
            return nb::borrow(value);
        }
        nb::object item = nb::steal(PyObject_CallMethod(object, "item", nullptr));
        if (!item.is_valid()) refuse(key, value, "a single value");
        return item;
    }

    double number(nb::handle key, nb::handle value) const {
        if (PyFloat_CheckExact(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
        const nb::object converted = nb::steal(PyNumber_Float(single(key, value).ptr()));
        const double real = converted.is_valid() ? PyFloat_AS_DOUBLE(converted.ptr()) : -1;
        if (real == -1 && PyErr_Occurred()) refuse(key, value, "a number");
        return real;
    }

    bool flag(nb::handle key) const {
        const nb::object value = find(key);
        const int truth = value.is_valid() ? PyObject_IsTrue(value.ptr()) : 0;
        if (truth < 0) refuse(key, value, "0 or 1");
        return truth != 0;
    }

    std::array<nb::object, 4> four(nb::handle key, nb::handle value) const {
        const nb::object items = nb::steal(PySequence_Fast(value.ptr(), ""));
        if (!items.is_valid() || PyUnicode_Check(value.ptr()) ||
            PySequence_Fast_GET_SIZE(items.ptr()) != 4)
            refuse(key, value, "four numbers: [x, y, width, height]");
        PyObject** item = PySequence_Fast_ITEMS(items.ptr());
        return {nb::borrow(item[0]), nb::borrow(item[1]), nb::borrow(item[2]), nb::borrow(item[3])};
    }

    bool is_dict_of(Py_ssize_t size) const {
        return PyDict_CheckExact(fields_.ptr()) && PyDict_GET_SIZE(fields_.ptr()) == size;
    }

  private:
    [[noreturn]] void refuse(nb::handle key, nb::handle value, const char* expected) const {
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) throw nb::python_error();
        PyErr_Clear();
        refuse(PyUnicode_FromFormat("got %U %.80R, expected %s", key.ptr(), value.ptr(), expected));
    }

    [[noreturn]] void refuse(PyObject* problem) const {
        if (!problem) throw nb::python_error();
        const nb::object type = nb::module_::import_("boxeval.errors").attr("RowError");
        PyErr_SetObject(type.ptr(), type("annotations", row_, nb::steal(problem)).ptr());
        throw nb::python_error();
    }

    nb::object fields_;
    std::size_t row_;
};

nb::tuple read_records(const nb::list& records, nb::handle role_name) {
    const int chosen = choice_of(role_name, {"annotations", "predictions", "results"});
    if (chosen < 0) throw nb::value_error("unknown role");
    const auto role = static_cast<Role>(chosen);
    const Keys keys;
    const std::size_t size = records.size(), flagged = role == Role::annotations ? size : 0;
    nb::list images, categories, ids, unusual;
    NewArray<double> boxes(size, 4), areas(size), scores(size - flagged);
    NewArray<bool> crowd(flagged), ignore(flagged);
    for (std::size_t row = 0; row < size; ++row) {
        // Converting a value may run Python code, which may shorten the list.
        PyObject* fields = PyList_GetItem(records.ptr(), Py_ssize_t(row));
        if (!fields) throw nb::python_error();
        const Record record(nb::borrow(fields), row);
        images.append(record.single(keys.image, record.require(keys.image)));
        categories.append(record.single(keys.category, record.require(keys.category)));

        const nb::object box = record.require(keys.box);
        const std::array<nb::object, 4> coordinates = record.four(keys.box, box);
        double* numbers = boxes.data + 4 * row;
        bool all_floats = true;
        for (std::size_t i = 0; i < 4; ++i) {
            numbers[i] = record.number(keys.box, coordinates[i]);
            all_floats &= PyFloat_CheckExact(coordinates[i].ptr());
        }
        nb::object area = role == Role::results ? nb::object() : record.find(keys.area);
        // A float32 width and height give a float32 area, which can fall in another area range.
        const bool has_text =
            PyUnicode_Check(coordinates[2].ptr()) || PyUnicode_Check(coordinates[3].ptr());
        if (!area.is_valid() && !all_floats && !has_text) area = coordinates[2] * coordinates[3];
        areas.data[row] =
            area.is_valid() ? record.number(keys.area, area) : numbers[2] * numbers[3];

        if (role != Role::results) ids.append(record.require(keys.id));
        if (role == Role::annotations) {
            crowd.data[row] = record.flag(keys.crowd);
            ignore.data[row] = record.flag(keys.ignore);
            continue;
        }
        const nb::object score = record.require(keys.score);
        scores.data[row] = record.number(keys.score, score);
        const bool is_usual = record.is_dict_of(4) && all_floats && PyList_CheckExact(box.ptr()) &&
                              PyFloat_CheckExact(score.ptr());
        if (role == Role::results && !is_usual) unusual.append(row);
    }
    return nb::make_tuple(images, categories, ids, boxes.object, areas.object, scores.object,
                          crowd.object, ignore.object, unusual);
}

}  // namespace

void register_dropin_records(nb::module_& module) { module.def("read_records", read_records); }

}  // namespace boxeval
