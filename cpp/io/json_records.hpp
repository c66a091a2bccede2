// Parses a chunk of JSON records into columns.
#pragma once

#include <span>

#include "io/json_table.hpp"
#include "io/json_tokens.hpp"

namespace boxeval::json {

// Parses consecutive records into `chunk`. `text` runs from the separator before the first record
// to the one after the last, starts at `offset` in the file, and is followed by
// `Tokenizer::padding` spare bytes. Throws a `Fault` unless it holds only whole, well-formed
// records.
void parse_records(std::span<char> text, std::size_t offset, const std::vector<Field>& fields,
                   Tokenizer& tokenizer, Table& chunk);

}  // namespace boxeval::json
