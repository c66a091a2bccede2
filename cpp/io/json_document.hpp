// Reads the requested lists of records from a JSON file.
#pragma once

#include "io/json_lists.hpp"

namespace boxeval::json {

// A list of records that a file may hold.
struct List {
    std::vector<std::string> keys;  // Its possible keys in the top-level object.
    std::vector<Field> fields;

    std::string found_as = {};  // The key that was found; empty if the file lacks the list.
    Table table = {};
};

// Fills in the lists, and checks the syntax of everything else. If the whole file is one list, it
// fills the first `List`, with `found_as` set to "records". Throws `InputError` with the location
// of any error.
void read_document(const File& file, const Options& options, std::vector<List>& lists);

}  // namespace boxeval::json
