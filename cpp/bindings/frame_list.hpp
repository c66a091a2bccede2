// Gathers a list with an entry a frame, as training loops make them, into columns.
#pragma once

#include <array>

#include "bindings/arrays.hpp"

namespace boxeval {

// Plain arrays and dicts of them are copied here. Anything else goes to the Python `converter`,
// which is `boxeval.frame_lists.Converter`, and so does the wording of every error.
class FrameList {
  public:
    explicit FrameList(nb::handle box_format);

    // Gives the frames' (image_id, sequence) lists; either is None if no entry has that key.
    // After an error the list must be rewound.
    nb::tuple append(const nb::list& entries, nb::handle converter);

    // The state to go back to. Its last item says which columns the frames so far have had.
    using Mark = std::tuple<std::size_t, std::size_t, unsigned>;
    Mark mark() const { return {sizes_.size(), rows(), columns_}; }
    void rewind(const Mark& mark);

    // Copies: each frame's number of rows, the boxes, and the other columns by name.
    nb::tuple columns() const;

    enum Field { boxes, score, label, track, area, crowd, ignore, image_id, sequence, fields };

  private:
    using Values = std::array<nb::object, fields>;

    std::size_t rows() const { return boxes_.size() / 4; }
    void add_frame(const Values& values, std::size_t index, nb::handle converter);

    BoxFormat format_;
    unsigned columns_ = 0;  // A bit a field.
    Buffer<std::int64_t> sizes_, label_, track_;
    Buffer<double> boxes_, score_, area_;
    Buffer<std::uint8_t> crowd_, ignore_;
    Stage stage_;
};

}  // namespace boxeval
