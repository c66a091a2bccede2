#pragma once

#include "io/json_file.hpp"
#include "io/json_table.hpp"

namespace boxeval::json {

struct Options {
    int threads = 0;
    // With simdjson's index and the piece's columns, this stays within a core's own cache.
    std::size_t piece_bytes = std::size_t{128} << 10;
};

constexpr std::size_t longest_record = std::size_t{1} << 30;

// Reads the list whose '[' is at `offset`, and returns the offset after its ']'.
//
// Threads guess where records start and parse pieces independently. A piece counts only if it
// begins exactly where the records before it ended and parses as whole records, so by induction
// no wrong guess gets through. What no such piece covers is split by the `Scanner` instead.
std::size_t read_list(const File& file, std::size_t offset, const std::vector<Field>& fields,
                      const Options& options, Table& table);

}  // namespace boxeval::json
