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

    // Gives the entries' image ids and sequences, each None if they have none; the frames and rows
    // now held; and whether the entries were many or brought a column not met before.
    nb::tuple append(const nb::list& entries, nb::handle converter);
    // Adds empty frames to the last `append`.
    void pad(std::size_t frames) { sizes_.resize(sizes_.size() + frames, 0); }
    // Takes back the last `append`. One that fails does this itself.
    void undo();
    // Drops the frames, but goes on expecting the columns that they had.
    void clear();

    // Copies: each frame's number of rows, the boxes, the other columns by name, and whether
    // the labels are the converter's numbers for strings.
    nb::tuple columns() const;

    enum Field { boxes, score, label, track, area, crowd, ignore, image_id, sequence, fields };

  private:
    using Values = std::array<nb::object, fields>;

    std::size_t rows() const { return boxes_.size() / 4; }
    void add_frame(const Values& values, std::size_t index, nb::handle converter);
    void add_id(Field field, nb::object id, std::size_t index, nb::object& list,
                nb::handle converter);
    void note_type(Field field, bool is_text, std::size_t index, nb::handle converter);
    std::size_t first_invalid_frame();

    // A bit a field each.
    struct Met {
        unsigned columns = 0, integers = 0, strings = 0;
        bool operator==(const Met&) const = default;
    };
    struct State {
        std::size_t frames = 0, rows = 0;
        Met met;
    };

    BoxFormat format_;
    Met met_;
    State before_;
    Buffer<std::int64_t> sizes_, label_, track_;
    Buffer<double> boxes_, score_, area_;
    Buffer<std::uint8_t> crowd_, ignore_;
    Stage stage_;
};

}  // namespace boxeval
