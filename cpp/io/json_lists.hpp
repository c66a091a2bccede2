// Reads one JSON list of records into columns, on several threads.
#pragma once

#include "io/json_file.hpp"
#include "io/json_table.hpp"

namespace boxeval::json {

struct Options {
    int threads = 0;
    // Small enough that a chunk, its simdjson index and its columns fit in one core's cache.
    std::size_t chunk_bytes = std::size_t{128} << 10;
};

constexpr std::size_t longest_record = std::size_t{1} << 30;

// Reads the list whose '[' is at `offset`, and returns the offset after its ']'.
//
// Threads guess where records start and parse chunks independently. A chunk is accepted only if it
// begins exactly where the records before it ended and parses as whole records, so by induction no
// wrong guess is accepted. The `Scanner` splits any text that no accepted chunk covers.
std::size_t read_list(const File& file, std::size_t offset, const std::vector<Field>& fields,
                      const Options& options, Table& table);

}  // namespace boxeval::json
