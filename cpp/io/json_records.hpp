#pragma once

#include <span>

#include "io/json_table.hpp"
#include "io/json_tokens.hpp"

namespace boxeval::json {

// Parses a run of records into `piece`. `text` reaches from the separator before the first record
// to the one after the last, lies at `offset` in the file, and is followed by `Tokenizer::padding`
// spare bytes. Throws a `Fault` unless it is whole, well-formed records.
void parse_records(std::span<char> text, std::size_t offset, const std::vector<Field>& fields,
                   Tokenizer& tokenizer, Table& piece);

}  // namespace boxeval::json
