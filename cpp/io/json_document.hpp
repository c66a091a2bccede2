#pragma once

#include "io/json_lists.hpp"

namespace boxeval::json {

// A list of records that a file may hold.
struct List {
    std::vector<std::string> keys;  // It goes by any one of these in the top-level object.
    std::vector<Field> fields;

    std::string found_as = {};  // Empty if the file lacks it.
    Table table = {};
};

// Fills in the lists, and checks the syntax of everything else. A file that is a bare list is
// the first of them, found as "records". Throws `InputError` with the place of a fault.
void read_document(const File& file, const Options& options, std::vector<List>& lists);

}  // namespace boxeval::json
