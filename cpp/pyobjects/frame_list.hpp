// Copies a list with one entry per frame, as training loops make them, into columns.
#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "bindings/arrays.hpp"

namespace boxeval {

// Plain arrays, and dicts of them, are copied here. Anything else goes to the Python `converter`
// from `boxeval.data.frames`, which also writes every error message.
class FrameList {
  public:
    // `columns` lists the name and kind of each field, and whether every frame must have it. The
    // first three are the boxes, the image id and the sequence. `keys` maps each dict key to its
    // field's index, or to ~index for a key that is used only if no other key names that field.
    FrameList(nb::handle box_format, const nb::list& columns, nb::dict keys);

    // Returns the entries' image ids and sequences, each None if they have none; the number of
    // frames and rows now held; and whether the entries were many or brought a new column.
    nb::tuple append(const nb::list& entries, nb::handle converter);
    // Adds empty frames to the last `append`.
    void pad(std::size_t frames) { sizes_.resize(sizes_.size() + frames, 0); }
    // Reverts the last `append`. A failed `append` does this itself.
    void undo();
    // Removes the frames, but still expects the columns that they had.
    void clear();

    // Returns copies of the row count per frame, the boxes, and the other columns by name. Each
    // column has a flag that says whether it holds the converter's codes for strings. Where a frame
    // lacks a column, ids are -1, real numbers are NaN and flags are false.
    nb::tuple columns() const;

  private:
    enum : std::size_t { boxes, image_id, sequence, first_column };
    using Values = std::vector<nb::object>;  // One per field.

    struct Field {
        std::string name;
        std::variant<Buffer<std::int64_t>, Buffer<double>, Buffer<std::uint8_t>> values;
    };
    // One bit per field.
    struct Seen {
        std::uint64_t columns = 0, integers = 0, strings = 0;
        bool any_entry = false;
        bool operator==(const Seen&) const = default;
    };
    struct State {
        std::size_t frames = 0, rows = 0;
        Seen seen;
    };

    std::size_t rows() const { return boxes_.size() / 4; }
    long code_of(PyObject* key, std::size_t position);
    // Returns one bit for each field that it found.
    std::uint64_t find_values(nb::handle entry, Values& values, std::size_t index,
                              nb::handle converter);
    void add_frame(const Values& values, std::uint64_t found, std::size_t index,
                   nb::handle converter);
    void add_id(std::size_t field, nb::object id, std::size_t index, nb::object& list,
                nb::handle converter);
    void note_type(std::size_t field, bool is_text, std::size_t index, nb::handle converter);
    void check_boxes(nb::handle converter);

    BoxFormat format_;
    std::vector<Field> fields_;
    std::uint64_t required_ = 0;
    nb::dict keys_;
    // Most dicts have the very same key objects in the same order, which saves looking them up.
    std::array<std::pair<nb::object, long>, 8> last_keys_;
    Seen seen_;
    State before_;
    Buffer<std::int64_t> sizes_;
    Buffer<double> boxes_;
    Stage stage_;
};

}  // namespace boxeval
