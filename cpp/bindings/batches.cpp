// Helpers for streaming evaluation: frame lists, seen frames, and IoU sums per frame.
#include "bindings/data.hpp"
#include "matching/seen_frames.hpp"
#include "metrics/counting.hpp"
#include "pyobjects/frame_list.hpp"

namespace boxeval {
namespace {

nb::object fingerprints(nb::handle side, nb::handle frame_of, std::size_t frames) {
    const Columns columns = columns_of(side);
    if (elements<Row>(frame_of).size() != columns.size)
        throw nb::value_error("expected one frame per row");
    const Row* groups = elements<Row>(frame_of).data();
    NewArray<std::uint32_t> digests(frames);
    without_gil(columns.size, [&] { fingerprint_frames(columns, groups, {digests.data, frames}); });
    return digests.object;
}

// Returns each frame's sum of IoUs, as the `high` and `low` fields of `IouSum`.
nb::object iou_sums(nb::handle ious, nb::handle frame_of, std::size_t frames) {
    const auto groups = elements<Row>(frame_of);
    const double* values = optional_column<double>(ious, groups.size());
    NewArray<std::uint64_t> halves(frames, 2);
    auto* sums = new (halves.data) IouSum[frames];
    for (std::size_t begin = 0, end = 0; begin < groups.size(); begin = end) {
        const auto frame = std::size_t(groups[begin]);
        for (++end; end < groups.size() && groups[end] == groups[begin];) ++end;
        if (frame < frames)
            kernels().add_ious(values + begin, end - begin, any_overlap, sums[frame]);
    }
    return halves.object;
}

// Returns each frame's stored digest, or -1 for a new frame.
nb::object find(FrameKeySet& seen_frames, nb::handle sequence, nb::handle frame) {
    const auto frames = elements<std::int64_t>(frame);
    const Row* sequences = optional_column<Row>(sequence, frames.size());
    NewArray<std::int64_t> found(frames.size());
    for (std::size_t i = 0; i < frames.size(); ++i) {
        const Row index = seen_frames.find(sequences[i], frames[i]);
        found.data[i] = index < 0 ? -1 : seen_frames.digests[index];
    }
    return found.object;
}

bool has_any(FrameKeySet& seen_frames, Row sequence, const nb::list& frames) {
    for (const nb::handle frame : frames) {
        if (seen_frames.find(sequence, nb::cast<std::int64_t>(frame)) >= 0) return true;
    }
    return false;
}

void extend(FrameKeySet& seen_frames, nb::handle sequence, nb::handle frame, nb::handle digest) {
    const auto frames = elements<std::int64_t>(frame);
    const Row* sequences = optional_column<Row>(sequence, frames.size());
    const auto* digests = optional_column<std::int64_t>(digest, frames.size());
    if (seen_frames.size() + frames.size() >= std::numeric_limits<Row>::max()) {
        throw InputError("an evaluator can tell at most 2,147,483,646 frames apart");
    }
    for (std::size_t i = 0; i < frames.size(); ++i)
        seen_frames.add(sequences[i], frames[i], digests[i]);
}

nb::tuple contents(const FrameKeySet& seen_frames) {
    return nb::make_tuple(to_array(seen_frames.sequences), to_array(seen_frames.frames),
                          to_array(seen_frames.digests));
}

}  // namespace

void register_batches(nb::module_ module) {
    nb::class_<FrameList>(module, "FrameList")
        .def(nb::init<nb::handle, const nb::list&, nb::dict>())
        .def("append", &FrameList::append)
        .def("pad", &FrameList::pad)
        .def("undo", &FrameList::undo)
        .def("clear", &FrameList::clear)
        .def("columns", &FrameList::columns);
    nb::class_<FrameKeySet>(module, "FrameKeySet")
        .def(nb::init<>())
        .def("__len__", &FrameKeySet::size)
        .def("find", find)
        .def("has_any", has_any)
        .def("extend", extend)
        .def("contents", contents);
    module.def("iou_sums", iou_sums);
    module.def("fingerprints", fingerprints);
}

}  // namespace boxeval
