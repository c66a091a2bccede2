#pragma once

#include <memory>
#include <span>

#include "json/table.hpp"

namespace boxeval::json {

// Parses runs of records into columns. A thread keeps one, and so reuses its memory.
class RecordParser {
  public:
    // This many bytes after a text must be there to be overwritten.
    static constexpr std::size_t padding = 128;

    RecordParser();
    ~RecordParser();

    // `text` reaches from the separator before the first record to the one after the last, and
    // lies at `offset` in the file. Throws a `Fault` unless it is whole, well-formed records.
    void parse(std::span<char> text, std::size_t offset, const std::vector<Field>& fields,
               Table& piece);

  private:
    struct Simdjson;  // Its header takes seconds to compile.
    std::unique_ptr<Simdjson> simdjson_;
};

}  // namespace boxeval::json
