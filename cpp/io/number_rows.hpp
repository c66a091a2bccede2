// Parses delimited text that holds nothing but plain numbers, as MOT files usually do.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace boxeval {

// Where a column's values go. With neither pointer, the column is skipped.
struct NumberColumn {
    double* reals = nullptr;
    std::int64_t* integers = nullptr;
};

std::size_t count_rows(std::string_view text);

// Returns false for anything unusual, such as a blank line, a quote or a missing value. The general
// parser then reads it or says what is wrong. Each column must have room for `count_rows` values.
bool parse_number_rows(std::string_view text, char delimiter,
                       std::span<const NumberColumn> columns);

}  // namespace boxeval
