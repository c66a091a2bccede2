// The columns that a list of JSON objects is read into.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/buffer.hpp"
#include "support/integer_map.hpp"

namespace boxeval::json {

// Strings end to end.
class Texts {
  public:
    Buffer<std::uint8_t> bytes;
    Buffer<std::int64_t> offsets{0};

    std::int64_t size() const { return std::ssize(offsets) - 1; }
    std::string_view operator[](std::int64_t code) const;
    void clear();

    // Each gives the text's position. The first looks no further back than the last text.
    std::int64_t append(std::string_view text);
    std::int64_t intern(std::string_view text);

  private:
    IntegerMap by_hash_;
};

enum class Kind {
    id,       // int64: an integer, or a string's position in the field's texts.
    id_list,  // Any number of ids.
    real,     // float64.
    size,     // float64, and absent if it is anything but a number.
    box,      // Four float64.
    flag,     // One byte.
    text,     // int64: a position in the field's texts. A number counts as its spelling.
};

struct Field {
    std::string key;
    Kind kind;
    Texts* texts;  // Fields that share these give equal ids equal positions.

    std::size_t cell_size() const { return kind == Kind::box ? 32 : kind == Kind::flag ? 1 : 8; }
};

// One field's values. A key that is null counts as absent.
struct Column {
    static constexpr std::int64_t no_row = -1;

    Buffer<std::uint8_t> cells;    // In a piece, this is longer than the rows need.
    std::size_t rows = 0;          // Up to the last that has the key; so 0 if none has.
    Buffer<std::int64_t> missing;  // Those of `rows` that lack it. Their cells are zero.
    Buffer<std::int64_t> owners;   // For `id_list`, the row of each cell.
    std::int64_t first_integer = no_row, first_string = no_row;  // The first row of each sort.

    // In a piece only: its own strings, and the cells that hold positions in them.
    Texts texts;
    Buffer<std::uint32_t> text_cells;

    // Marks the rows from `rows` up to `end` as missing.
    void pad(const Field& field, std::size_t end);
};

// A whole list, or a piece of one on its way there.
struct Table {
    std::vector<Column> columns;
    std::size_t rows = 0;
    bool has_more = false;  // Some record has a key whose value is in no column.

    void reset(std::size_t fields);

    // `expected_rows` is reserved at once: pages never written cost nothing, and growing would
    // hold two copies.
    void append(const std::vector<Field>& fields, Table& piece, std::size_t expected_rows);

    // Brings each column that any row has to the full length.
    void finish(const std::vector<Field>& fields);
};

}  // namespace boxeval::json
