#pragma once

#include <array>
#include <string>

#include "io/json_file.hpp"

namespace boxeval::json {

// Walks JSON a byte at a time in constant memory. It does what simdjson cannot: finds where a
// value ends without holding it, and says at which byte the syntax goes wrong.
class Scanner {
  public:
    static constexpr int end_of_file = -1;

    Scanner(const File& file, std::size_t offset) : file_(file), start_(offset) {}

    std::size_t offset() const { return start_ + at_; }
    void seek(std::size_t offset) { start_ = offset, at_ = size_ = 0; }

    // Skips white space, and gives the next byte without taking it.
    int next();
    bool take(char wanted);
    void skip_value(int depth = 0);

    // A key and its colon. Gives the key's start, with escapes of ASCII resolved.
    std::string key();

    // After a member: true at a comma, false at `closer`. Either is taken.
    bool take_separator(char closer);

    [[noreturn]] void fail(const std::string& expected);

  private:
    int peek() { return at_ < size_ || refill() ? static_cast<unsigned char>(block_[at_]) : -1; }
    bool refill();
    void skip_atom();
    std::string string();
    char escape();
    void skip_multibyte();

    const File& file_;
    std::size_t start_, at_ = 0, size_ = 0;
    std::array<char, 8192> block_;
    std::string atom_;
};

}  // namespace boxeval::json
