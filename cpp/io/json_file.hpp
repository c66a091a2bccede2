// Reads byte ranges of a JSON file, and locates errors in it.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/platform.hpp"

namespace boxeval::json {

// An error at a byte offset in the file. It becomes an `InputError` once its line is known.
struct Fault : std::runtime_error {
    Fault(std::size_t byte, const std::string& problem, std::optional<std::size_t> row = {})
        : std::runtime_error(problem), offset(byte), record(row) {}

    std::size_t offset;
    std::optional<std::size_t> record;
};

// Returns the start of `text`, escaped so that it is safe to show in a message.
std::string excerpt(std::string_view text);

// An open file that several threads read at once. It is neither mapped nor held whole, since
// either would cost more memory than the columns do.
class File {
  public:
    File(platform::FileHandle handle, std::size_t size) : handle_(handle), size_(size) {}

    std::size_t size() const { return size_; }

    // Reads `count` bytes, or as many as are left, and returns how many.
    std::size_t read(std::size_t offset, std::size_t count, char* target) const;

    // Returns text such as "line 3, column 14 (byte 52)".
    std::string location(std::size_t offset) const;

  private:
    platform::FileHandle handle_;
    std::size_t size_;
};

}  // namespace boxeval::json
