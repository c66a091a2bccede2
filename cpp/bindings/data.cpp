#include "bindings/data.hpp"

namespace boxeval {

Columns columns_of(nb::handle side) {
    const auto fields = nb::cast<nb::tuple>(side);
    const BoxArray boxes = require_boxes(fields[0], fields[1]);
    const std::size_t size = boxes.size;
    Columns columns{size,
                    boxes.coordinates,
                    optional_reals(fields[2], size),
                    optional_reals(fields[3], size),
                    optional_column<std::int64_t>(fields[4], size),
                    optional_column<bool>(fields[5], size),
                    optional_column<bool>(fields[6], size),
                    optional_column<bool>(fields[7], size)};
    columns.coordinates.whole_pixels = nb::cast<bool>(fields[8]);
    return columns;
}

DataSet data_set(const Frames& frames, nb::handle annotations, nb::handle predictions,
                 int threads) {
    DataSet data{frames, columns_of(annotations), columns_of(predictions), threads};
    if (data.annotations.size != frames.annotations.size() ||
        data.predictions.size != frames.predictions.size() ||
        !data.annotations.label != !data.predictions.label) {
        throw nb::value_error("the sides do not belong to these frames");
    }
    return data;
}

std::optional<Rule> ready_rule(nb::handle name, nb::handle min_iou) {
    const int kind = choice_of(name, {"hungarian", "gated", "greedy"});
    if (kind < 0 || !PyFloat_Check(min_iou.ptr())) return {};
    const double threshold = PyFloat_AS_DOUBLE(min_iou.ptr());
    if (!(threshold > 0 && threshold <= 1)) return {};
    return Rule{static_cast<RuleKind>(kind), reachable(threshold)};
}

void require_scores(const DataSet& data) {
    if (!data.predictions.score.data) throw nb::value_error("predictions have no scores");
}

std::span<const std::int64_t> ranked_classes(const Ranking& ranking, nb::handle classes) {
    const auto chosen = elements<std::int64_t>(classes);
    const auto is_class = [&](std::int64_t k) {
        return std::size_t(k) < ranking.starts.size() - 1;
    };
    if (!std::ranges::all_of(chosen, is_class)) throw nb::value_error("expected ranked classes");
    return chosen;
}

namespace {

Frames pair(nb::handle a_sequence, nb::handle a_frame, std::size_t a_size, nb::handle p_sequence,
            nb::handle p_frame, std::size_t p_size, int threads) {
    const auto columns = [](nb::handle sequence, nb::handle frame, std::size_t size) {
        return FrameColumns{optional_column<std::int64_t>(sequence, size),
                            optional_column<std::int64_t>(frame, size), size};
    };
    const FrameColumns a = columns(a_sequence, a_frame, a_size),
                       p = columns(p_sequence, p_frame, p_size);
    return without_gil(a_size + p_size, [&] { return pair_frames(a, p, threads); });
}

}  // namespace

void register_frames(nb::module_& module) {
    nb::class_<Frames> frames(module, "Frames");
    frames.def("__len__", &Frames::size).def_ro("shared", &Frames::shared);
    const auto expose = [&](const char* name, auto select) {
        frames.def_prop_ro(name, [select](nb::pointer_and_handle<Frames> self) {
            return borrowed_array(*select(*self.p), self.h);
        });
    };
    expose("sequence", [](const Frames& f) { return &f.sequence; });
    expose("frame", [](const Frames& f) { return &f.frame; });
    expose("annotation_starts", [](const Frames& f) { return &f.annotations.starts; });
    expose("annotation_order", [](const Frames& f) { return &f.annotations.order; });
    expose("prediction_starts", [](const Frames& f) { return &f.predictions.starts; });
    expose("prediction_order", [](const Frames& f) { return &f.predictions.order; });
    define(module, "pair_frames", pair);
}

}  // namespace boxeval
