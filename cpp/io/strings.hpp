// Text found in files, laid out as an Arrow string array.
#pragma once

#include <cstdint>
#include <string_view>

#include "support/buffer.hpp"

namespace boxeval {

// A place is a file's number in the high bits, and a line's or element's number in the low ones.
constexpr int place_bits = 32;

struct PlacedStrings {
    Buffer<std::int64_t> places;
    Buffer<std::int64_t> offsets{0};
    Buffer<std::uint8_t> bytes;

    // Adds the text without the white space around it.
    void add(std::int64_t place, std::string_view text);
};

// Adds each line of a file that is not blank. Lines count from 1.
void add_lines(std::string_view text, std::int64_t file, PlacedStrings& lines);

}  // namespace boxeval
