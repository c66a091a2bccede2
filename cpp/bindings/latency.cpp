// The schedule of a live system, and the copying of its boxes.
#include "metrics/latency.hpp"

#include <cstring>

#include "bindings/data.hpp"

namespace boxeval {
namespace {

nb::object shown_frames(nb::handle sequence_starts, nb::handle latency, bool is_per_frame,
                        nb::handle fps, std::size_t workers, int threads) {
    const auto starts = elements<std::int64_t>(sequence_starts);
    if (starts.empty() || starts[0] != 0 || !std::ranges::is_sorted(starts) ||
        starts.back() > std::numeric_limits<Row>::max()) {
        throw nb::value_error("expected the starts of the sequences");
    }
    const std::size_t sequences = starts.size() - 1, frames = starts.back();
    const double* times = optional_column<double>(latency, is_per_frame ? frames : 1);
    const double* rates = optional_column<double>(fps, sequences);
    if (!times || !rates) throw nb::value_error("expected latencies and frame rates");
    NewArray<Row> shown(frames);
    without_gil(frames, [&] {
        parallel_for(sequences, frames < 65536 ? 1 : threads, [&](std::size_t k, int) {
            const std::span<Row> own(shown.data + starts[k], shown.data + starts[k + 1]);
            schedule(is_per_frame ? std::span(times + starts[k], own.size()) : std::span(times, 1),
                     rates[k], workers, own);
            for (Row& frame : own) frame += frame < 0 ? 0 : Row(starts[k]);
        });
    });
    return shown.object;
}

nb::object copy_runs(nb::handle rows, std::size_t row_size, nb::handle from, nb::handle to,
                     int threads) {
    const auto bytes = elements<std::uint8_t>(rows);
    const auto source = elements<std::int64_t>(from), target = elements<std::int64_t>(to);
    if (target.size() != source.size() + 1 || target[0] != 0 || !std::ranges::is_sorted(target))
        throw nb::value_error("expected the start of each run, and the end of the last");
    NewArray<std::uint8_t> copy(target.back() * row_size);
    without_gil(target.back(), [&] {
        Chunks{source.size(), 16384}.for_each(threads, [&](auto, std::size_t run, std::size_t end) {
            while (run < end) {
                // Runs that follow each other in the source are copied as one.
                const std::size_t first = run++;
                while (run < end && source[run] - source[first] == target[run] - target[first])
                    ++run;
                const std::size_t size = (target[run] - target[first]) * row_size;
                const std::size_t offset = source[first] * row_size;
                if (size == 0) continue;
                if (offset > bytes.size() || size > bytes.size() - offset)
                    throw std::invalid_argument("a run lies outside the rows");
                std::memcpy(copy.data + target[first] * row_size, bytes.data() + offset, size);
            }
        });
    });
    return copy.object;
}

}  // namespace

void register_latency(nb::module_ module) {
    define(module, "shown_frames", shown_frames);
    define(module, "copy_runs", copy_runs);
}

}  // namespace boxeval
