// Makes the entries of `evalImgs`, and converts them back to match flags for sampling precision.
#include <string>

#include "bindings/data.hpp"
#include "matching/greedy.hpp"

namespace boxeval {
namespace {

nb::handle key_of(const char* text) { return PyUnicode_InternFromString(text); }

// An unbuilt entry holds only these two keys. The key strings are never freed.
struct UnbuiltKeys {
    nb::handle store = key_of("store"), index = key_of("index");
};

const UnbuiltKeys& unbuilt_keys() {
    static const UnbuiltKeys keys;
    return keys;
}

// An unbuilt entry cannot be in a reference cycle, so it is hidden from the garbage collector.
// Otherwise, creating many entries would make the collector scan all objects again and again.
nb::object unbuilt_entry(nb::handle type, const nb::tuple& store, std::size_t index) {
    nb::object entry = type();
    if (PyDict_SetItem(entry.ptr(), unbuilt_keys().store.ptr(), store.ptr()) != 0 ||
        PyDict_SetItem(entry.ptr(), unbuilt_keys().index.ptr(), nb::int_(index).ptr()) != 0) {
        throw nb::python_error();
    }
    PyObject_GC_UnTrack(entry.ptr());
    return entry;
}

void track(const nb::dict& entry) {
    if (!PyObject_GC_IsTracked(entry.ptr())) PyObject_GC_Track(entry.ptr());
}

void insert_entries(const nb::list& entries, nb::handle slots, nb::handle type,
                    const nb::tuple& store) {
    std::size_t index = 0;
    for (const std::int64_t slot : elements<std::int64_t>(slots)) {
        PyObject* entry = unbuilt_entry(type, store, index++).release().ptr();
        if (PyList_SetItem(entries.ptr(), slot, entry) != 0) throw nb::python_error();
    }
}

// One value of an entry, as a contiguous array.
template <class T>
struct Field {
    nb::object object;
    PyArrayObject* array;
    std::span<const T> values;

    Field(nb::handle entry, nb::handle key) {
        const nb::object given = entry[key];
        constexpr int flags = NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST | NPY_ARRAY_ENSUREARRAY;
        object = nb::steal(PyArray_FROM_OTF(given.ptr(), numpy_type<T>(), flags));
        if (!object.is_valid()) throw nb::python_error();
        array = reinterpret_cast<PyArrayObject*>(object.ptr());
        values = elements<T>(object);
    }

    bool has_shape(npy_intp rows, npy_intp columns) const {
        return PyArray_NDIM(array) == 2 && PyArray_DIM(array, 0) == rows &&
               PyArray_DIM(array, 1) == columns;
    }
};

// Collects the predictions of one area range, for at most 64 of the thresholds.
class Packer {
  public:
    Packer(std::size_t thresholds, std::size_t first) : thresholds_(thresholds), first_(first) {}

    // `add_dict` and `add_unbuilt` return how many of the entry's annotations are not ignored.
    std::int64_t add_dict(nb::handle entry, Row k) {
        const Field<double> scores(entry, scores_key_), matches(entry, matches_key_);
        const Field<double> annotations(entry, annotations_key_);
        const Field<bool> ignored(entry, ignored_key_);
        const std::size_t count = scores.values.size();
        if (!matches.has_shape(thresholds_, count) || !ignored.has_shape(thresholds_, count))
            refuse_shape();
        for (std::size_t p = 0; p < count; ++p) {
            MatchFlags flags{};
            for (std::size_t t = first_; t < std::min(thresholds_, first_ + 64); ++t) {
                if (is_set(ignored.values.data(), t * count + p)) continue;
                const bool matched = matches.values[t * count + p] != 0;
                (matched ? flags.tp : flags.fp) |= Settings{1} << (t - first_);
            }
            add(scores.values[p], k, p, flags.tp, flags.fp);
        }
        return std::ranges::count(annotations.values, 0.0);
    }

    // An unbuilt entry's match flags are still in a `boxeval.coco.eval_imgs.EvalImgsStore`.
    std::int64_t add_unbuilt(nb::handle entry, Row k) {
        const nb::handle store = PyDict_GetItem(entry.ptr(), unbuilt_keys().store.ptr());
        const nb::handle index = PyDict_GetItem(entry.ptr(), unbuilt_keys().index.ptr());
        if (!store.is_valid() || !index.is_valid()) throw nb::key_error("store");
        const auto fields = nb::cast<nb::tuple>(store);
        if (elements<double>(fields[0]).size() != thresholds_) refuse_shape();
        const auto p_starts = elements<std::int64_t>(fields[1]);
        const auto a_starts = elements<std::int64_t>(fields[2]);
        const auto scores = elements<double>(fields[3]);
        const auto match_flags = elements<Settings>(fields[4]);
        const auto counted = elements<bool>(fields[5]);
        if (p_starts.size() < 2 || a_starts.size() != p_starts.size()) refuse_store();

        const auto number = nb::cast<std::size_t>(index);
        const std::size_t cells = p_starts.size() - 1, cell = number % cells, area = number / cells;
        const auto cell_slice = [&](auto column, auto starts, std::size_t layer,
                                    std::size_t width) {
            const std::size_t begin = (layer * starts.back() + starts[cell]) * width;
            const std::size_t end = (layer * starts.back() + starts[cell + 1]) * width;
            if (begin > end || end > column.size()) refuse_store();
            return column.subspan(begin, end - begin);
        };
        const auto cell_scores = cell_slice(scores, p_starts, 0, 1);
        const auto bits = cell_slice(match_flags, p_starts, area, 2);
        for (std::size_t p = 0; 2 * p < bits.size(); ++p)
            add(cell_scores[p], k, p, bits[2 * p], bits[2 * p + 1]);
        return std::ranges::count(cell_slice(counted, a_starts, area, 1), true);
    }

    nb::tuple finish(nb::handle annotations) {
        return nb::make_tuple(to_array(std::move(score_)), to_array(std::move(class_)),
                              to_array(std::move(rank_)), to_array(std::move(match_flags_)),
                              annotations);
    }

  private:
    void add(double score, Row k, std::size_t rank, Settings tp, Settings fp) {
        score_.push_back(score);
        class_.push_back(k);
        rank_.push_back(Row(rank));
        match_flags_.push_back(tp);
        match_flags_.push_back(fp);
    }

    [[noreturn]] void refuse_shape() const {
        throw InputError("expected dtMatches and dtIgnore with a row for each of the " +
                         std::to_string(thresholds_) +
                         " iouThrs and a column for each of dtScores");
    }

    [[noreturn]] static void refuse_store() { throw nb::value_error("the store is damaged"); }

    std::size_t thresholds_, first_;
    nb::str scores_key_{"dtScores"}, matches_key_{"dtMatches"}, ignored_key_{"dtIgnore"},
        annotations_key_{"gtIgnore"};
    Buffer<double> score_;
    Buffer<Row> class_, rank_;
    Buffer<Settings> match_flags_;
};

// Class k's entries are at class_starts[k] + images[i].
nb::tuple pack_entries(const nb::list& entries, nb::handle class_starts, nb::handle images,
                       std::size_t thresholds, std::size_t first, nb::handle unbuilt_type) {
    const auto starts = elements<std::int64_t>(class_starts);
    const auto offsets = elements<std::int64_t>(images);
    NewArray<std::int64_t> annotations(starts.size());
    Packer packer(thresholds, first);
    for (std::size_t k = 0; k < starts.size(); ++k) {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        annotations.data[k] = 0;
        for (const std::int64_t offset : offsets) {
            const std::int64_t index = starts[k] + offset;
            const nb::object entry = nb::borrow(PyList_GetItem(entries.ptr(), index));
            if (!entry.is_valid()) throw nb::python_error();
            if (entry.is_none()) continue;
            try {
                annotations.data[k] += entry.type().is(unbuilt_type)
                                           ? packer.add_unbuilt(entry, Row(k))
                                           : packer.add_dict(entry, Row(k));
            } catch (const InputError& error) {
                throw InputError("evalImgs[" + std::to_string(index) + "]: " + error.what());
            }
        }
    }
    return packer.finish(annotations.object);
}

}  // namespace

void register_dropin_entries(nb::module_& module) {
    module.def("unbuilt_entry", unbuilt_entry);
    module.def("track", track);
    module.def("insert_entries", insert_entries);
    module.def("pack_entries", pack_entries);
}

}  // namespace boxeval
