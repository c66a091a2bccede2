// Matches one frame. As in geometry.cpp, None means that Python must convert or check an argument.
#include "bindings/data.hpp"
#include "bindings/scratch.hpp"

namespace boxeval {
namespace {

struct Scratch {
    Stage annotations, predictions;
    Matcher matcher;
    Buffer<std::uint8_t> is_matched;
};

std::optional<Reals> ready_scores(nb::handle scores, std::size_t size) {
    if (scores.is_none()) return Reals{};
    PyArrayObject* array = contiguous_array(scores);
    if (!array || PyArray_NDIM(array) != 1 || element_count(array) != size) return {};
    if (!holds<double>(array) && !holds<float>(array)) return {};
    const Reals column{PyArray_DATA(array), holds<float>(array)};
    constexpr double largest = std::numeric_limits<double>::max();
    if (!kernels().all_within(column, 0, size, -largest, largest)) return {};
    return column;
}

// Sets the fields directly, because a frozen dataclass's `__init__` costs more than the matching.
nb::object make_record(nb::handle type, std::initializer_list<nb::handle> values) {
    static PyObject* const fields_name = PyUnicode_InternFromString("__match_args__");
    const auto names = nb::cast<nb::tuple>(nb::getattr(type, fields_name));
    nb::object record =
        nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
    if (!record.is_valid()) throw nb::python_error();
    std::size_t field = 0;
    for (const nb::handle value : values) {
        if (PyObject_GenericSetAttr(record.ptr(), names[field++].ptr(), value.ptr()) < 0)
            throw nb::python_error();
    }
    return record;
}

nb::object match(nb::type_object result_type, nb::handle annotations, nb::handle predictions,
                 nb::handle scores, nb::handle rule_name, nb::handle min_iou, nb::handle format,
                 nb::handle backend) {
    const auto a = ready_boxes(annotations, format), p = ready_boxes(predictions, format);
    const auto rule = ready_rule(rule_name, min_iou);
    if (!a || !p || !rule || choice_of(backend, {"native"}) < 0) return nb::none();
    const auto score = ready_scores(scores, p->size);
    const bool by_score = rule->kind == RuleKind::greedy;
    if (!score || (by_score && !score->data && p->size > 0)) return nb::none();

    return with_scratch<Scratch>(a->size + p->size <= 1024, [&](Scratch& scratch) -> nb::object {
        const Row a_starts[] = {0, Row(a->size)}, p_starts[] = {0, Row(p->size)};
        const Columns scored{p->size, p->coordinates, by_score ? *score : Reals{}, {}};
        const FrameRun run{scratch.annotations.load(a->coordinates, {nullptr, 0, a->size}),
                           scratch.predictions.load(scored, {nullptr, 0, p->size}), a_starts,
                           p_starts, 1};
        BoxStatistics statistics;
        kernels().box_statistics(run.annotations, statistics);
        kernels().box_statistics(run.predictions, statistics);
        if (!statistics.valid) return nb::none();
        without_gil(a->size * p->size, [&] { scratch.matcher.match(run, *rule); });

        const double* iou = scratch.matcher.iou();
        const auto is_accepted = [&](double value) { return value >= rule->min_iou; };
        const std::size_t tp = std::count_if(iou, iou + a->size, is_accepted);
        NewArray<std::int64_t> a_matched(tp), p_matched(tp), a_left(a->size - tp),
            p_left(p->size - tp);
        NewArray<double> ious(tp);
        std::uint8_t* is_matched = at_least(scratch.is_matched, p->size);
        std::fill_n(is_matched, p->size, 0);
        for (std::size_t i = 0, pair = 0; i < a->size; ++i) {
            if (!is_accepted(iou[i])) {
                a_left.data[i - pair] = std::int64_t(i);
                continue;
            }
            a_matched.data[pair] = std::int64_t(i);
            p_matched.data[pair] = scratch.matcher.prediction()[i];
            is_matched[p_matched.data[pair]] = 1;
            ious.data[pair++] = iou[i];
        }
        for (std::size_t j = 0, left = 0; left < p->size - tp; ++j) {
            p_left.data[left] = std::int64_t(j);
            left += !is_matched[j];
        }
        return make_record(result_type,
                           {a_matched.object, p_matched.object, ious.object, a_left.object,
                            p_left.object, rule_name, min_iou, backend});
    });
}

}  // namespace

void register_matching(nb::module_& module) { define(module, "match", match); }

}  // namespace boxeval
