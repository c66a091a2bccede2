// A byte-by-byte JSON scanner that finds the ends of values and the locations of errors.
#pragma once

#include <array>
#include <string>

#include "io/json_file.hpp"

namespace boxeval::json {

// Reads JSON in constant memory. Unlike simdjson, it can find where a value ends without holding it
// in memory, and report the exact byte of a syntax error.
class Scanner {
  public:
    static constexpr int end_of_file = -1;

    Scanner(const File& file, std::size_t offset) : file_(file), start_(offset) {}

    std::size_t offset() const { return start_ + at_; }
    void seek(std::size_t offset) { start_ = offset, at_ = size_ = 0; }

    // Skips white space, and returns the next byte without consuming it.
    int next();
    bool take(char wanted);
    void skip_value(int depth = 0);

    // Consumes a key and its colon. Returns the key's first characters, with ASCII escapes decoded.
    std::string key();

    // Consumes the separator after a member. Returns true for a comma and false for `closer`.
    bool take_separator(char closer);

    [[noreturn]] void fail(const std::string& expected);

  private:
    int peek() { return at_ < size_ || refill() ? static_cast<unsigned char>(chunk_[at_]) : -1; }
    bool refill();
    void skip_atom();
    std::string string();
    char escape();
    void skip_multibyte();

    const File& file_;
    std::size_t start_, at_ = 0, size_ = 0;
    std::array<char, 8192> chunk_;
    std::string atom_;
};

}  // namespace boxeval::json
