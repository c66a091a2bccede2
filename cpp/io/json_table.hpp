// The columns that a list of JSON objects is read into.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/buffer.hpp"
#include "support/integer_map.hpp"

namespace boxeval::json {

// Strings stored one after another in one buffer.
class Texts {
  public:
    Buffer<std::uint8_t> bytes;
    Buffer<std::int64_t> offsets{0};

    std::int64_t size() const { return std::ssize(offsets) - 1; }
    std::string_view operator[](std::int64_t code) const;
    void clear();

    // Both return the text's index. `append` checks only the last text for a duplicate.
    std::int64_t append(std::string_view text);
    std::int64_t intern(std::string_view text);

  private:
    IntegerMap by_hash_;
};

enum class Kind {
    id,       // int64: an integer, or a string's index in the field's texts.
    id_list,  // Any number of ids.
    real,     // float64.
    size,     // float64, and absent if it is anything but a number.
    box,      // Four float64.
    flag,     // One byte.
    text,     // int64: an index in the field's texts. A number is stored as its text.
};

struct Field {
    std::string key;
    Kind kind;
    Texts* texts;  // Fields that share `texts` give equal ids the same index.

    std::size_t cell_size() const { return kind == Kind::box ? 32 : kind == Kind::flag ? 1 : 8; }
};

// One field's values. A null value counts as absent.
struct Column {
    static constexpr std::int64_t no_row = -1;

    Buffer<std::uint8_t> cells;    // In a chunk, this is longer than the rows need.
    std::size_t rows = 0;          // Up to the last row that has the key; 0 if none has.
    Buffer<std::int64_t> missing;  // The rows that lack the key. Their cells are zero.
    Buffer<std::int64_t> owners;   // For `id_list`, the row of each cell.
    std::int64_t first_integer = no_row, first_string = no_row;  // The first row of each type.

    // In a chunk only: its own strings, and the cells that hold indices into them.
    Texts texts;
    Buffer<std::uint32_t> text_cells;

    // Marks the rows from `rows` up to `end` as missing.
    void pad(const Field& field, std::size_t end);
};

// A whole list, or one chunk that will be appended to it.
struct Table {
    std::vector<Column> columns;
    std::size_t rows = 0;
    bool has_more = false;  // Some record has a key whose value is in no column.

    void reset(std::size_t fields);

    // Reserves `expected_rows` at once: unwritten pages cost nothing, while growing later would
    // briefly hold two copies.
    void append(const std::vector<Field>& fields, Table& chunk, std::size_t expected_rows);

    // Pads each non-empty column to the table's full length.
    void finish(const std::vector<Field>& fields);
};

}  // namespace boxeval::json
