// Reads the lines of many small text files, laid out as an Arrow string array.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>

#include "support/buffer.hpp"

namespace boxeval {

// An error in one file. The caller knows which file it is, and adds its name to the message.
struct FileError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Lines {
  public:
    explicit Lines(std::size_t largest_file) : largest_file_(largest_file) {}

    // Adds each line that is not blank, without the white space around it.
    void add_text(std::string_view text, std::int64_t number);
    void add_file(const std::filesystem::path& path, std::int64_t number) {
        add_text(read(path), number);
    }

    Buffer<std::int64_t> files;         // The number of each line's file.
    Buffer<std::int64_t> line_numbers;  // Starting at 1.
    Buffer<std::int64_t> offsets{0};
    Buffer<std::uint8_t> bytes;

  private:
    std::string_view read(const std::filesystem::path& path);

    std::size_t largest_file_;
    Buffer<char> content_;
};

}  // namespace boxeval
