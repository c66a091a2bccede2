#include "io/json_table.hpp"

#include <algorithm>
#include <cstring>

namespace boxeval::json {
namespace {

// `insert` would copy a byte at a time through the allocator.
void extend(Buffer<std::uint8_t>& bytes, const void* source, std::size_t count) {
    if (count == 0) return;
    bytes.resize(bytes.size() + count);
    std::memcpy(bytes.data() + bytes.size() - count, source, count);
}

// Recodes a chunk's cells from its own texts to the field's shared texts.
void adopt_texts(const Field& field, Column& chunk) {
    auto* cells = reinterpret_cast<std::int64_t*>(chunk.cells.data());
    std::int64_t own = -1, adopted = 0;
    for (const std::uint32_t cell : chunk.text_cells) {
        if (cells[cell] != own) {
            own = cells[cell];
            const std::string_view text = chunk.texts[own];
            adopted =
                field.kind == Kind::text ? field.texts->append(text) : field.texts->intern(text);
        }
        cells[cell] = adopted;
    }
}

}  // namespace

std::string_view Texts::operator[](std::int64_t code) const {
    const auto* start = reinterpret_cast<const char*>(bytes.data());
    return {start + offsets[code], start + offsets[code + 1]};
}

void Texts::clear() {
    bytes.clear();
    offsets.resize(1);
}

std::int64_t Texts::append(std::string_view text) {
    if (size() == 0 || (*this)[size() - 1] != text) {
        extend(bytes, text.data(), text.size());
        offsets.push_back(std::ssize(bytes));
    }
    return size() - 1;
}

std::int64_t Texts::intern(std::string_view text) {
    for (std::uint64_t hash = std::hash<std::string_view>{}(text);; ++hash) {
        const std::int32_t code = by_hash_.find(std::int64_t(hash));
        if (code >= 0 && (*this)[code] == text) return code;
        if (code >= 0) continue;
        by_hash_.insert(std::int64_t(hash), std::int32_t(append(text)));
        return size() - 1;
    }
}

void Column::pad(const Field& field, std::size_t end) {
    if (end <= rows) return;
    if (field.kind != Kind::id_list) {
        const std::size_t cell = field.cell_size();
        std::memset(at_least(cells, end * cell) + rows * cell, 0, (end - rows) * cell);
    }
    for (; rows < end; ++rows) missing.push_back(std::int64_t(rows));
}

void Table::reset(std::size_t fields) {
    columns.resize(fields);
    rows = 0;
    has_more = false;
    for (Column& column : columns) {
        column.rows = 0;
        column.first_integer = column.first_string = Column::no_row;
        column.missing.clear();
        column.owners.clear();
        column.texts.clear();
        column.text_cells.clear();
    }
}

void Table::append(const std::vector<Field>& fields, Table& chunk, std::size_t expected_rows) {
    const auto base = std::int64_t(rows);
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const Field& field = fields[i];
        Column &whole = columns[i], &chunk_column = chunk.columns[i];
        if (chunk_column.rows == 0) continue;
        const bool is_list = field.kind == Kind::id_list;
        const std::size_t cell = field.cell_size(), needed = (rows + chunk_column.rows) * cell;
        if (!is_list && needed > whole.cells.capacity()) {
            whole.cells.reserve(std::max({needed, expected_rows * cell, 2 * whole.cells.size()}));
        }
        whole.pad(field, rows);
        adopt_texts(field, chunk_column);
        extend(whole.cells, chunk_column.cells.data(),
               (is_list ? chunk_column.owners.size() : chunk_column.rows) * cell);
        whole.rows += chunk_column.rows;
        for (const std::int64_t row : chunk_column.missing) whole.missing.push_back(base + row);
        for (const std::int64_t row : chunk_column.owners) whole.owners.push_back(base + row);
        for (const auto first : {&Column::first_integer, &Column::first_string}) {
            if (whole.*first < 0 && chunk_column.*first >= 0)
                whole.*first = base + chunk_column.*first;
        }
    }
    rows += chunk.rows;
    has_more |= chunk.has_more;
}

void Table::finish(const std::vector<Field>& fields) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (columns[i].rows > 0) columns[i].pad(fields[i], rows);
    }
}

}  // namespace boxeval::json
