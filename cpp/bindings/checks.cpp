// The scans behind the checks that two sides line up.
#include "bindings/data.hpp"
#include "matching/alignment.hpp"

namespace boxeval {
namespace {

bool fits(const Frames& frames, nb::handle annotations, nb::handle predictions, bool are_numbered,
          bool is_all) {
    return clearly_fits(data_set(frames, annotations, predictions, 1), are_numbered, is_all);
}

nb::tuple spans(const Frames& frames) {
    SequenceSpans found = without_gil(frames.size(), [&] { return find_spans(frames); });
    NewArray<std::int64_t> table(found.sequence.size(), 2, 4);
    std::int64_t* cell = table.data;
    for (const Span& span : found.spans)
        cell =
            std::ranges::copy(std::array{span.first, span.last, span.frames, span.step}, cell).out;
    return nb::make_tuple(to_array(std::move(found.sequence)), table.object);
}

nb::tuple draw(nb::handle sequence, nb::handle frame, std::int64_t limit) {
    const auto frames = elements<std::int64_t>(frame);
    const auto* sequences = optional_column<std::int64_t>(sequence, frames.size());
    DrawnFrames drawn =
        without_gil(frames.size(), [&] { return draw_frames(sequences, frames, limit); });
    return nb::make_tuple(to_array(std::move(drawn.index)), to_array(std::move(drawn.priority)));
}

}  // namespace

void register_checks(nb::module_ module) {
    define(module, "clearly_fits", fits);
    define(module, "find_spans", spans);
    define(module, "draw_frames", draw);
}

}  // namespace boxeval
