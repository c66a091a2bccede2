// Reads many small files, where the system calls cost more than the parsing.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/buffer.hpp"

namespace boxeval {

// What is wrong with one file. The caller knows which, and how to spell its name.
struct FileError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Folder {
  public:
    Folder(const std::string& path, std::size_t largest_file);
    ~Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;

    // The file's bytes, which last until the next call.
    std::string_view read(const char* name);

  private:
    int descriptor_;
    std::size_t largest_file_;
    Buffer<char> buffer_;
};

}  // namespace boxeval
