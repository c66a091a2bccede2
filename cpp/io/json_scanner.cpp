#include "io/json_scanner.hpp"

#include <simdjson.h>

#include <charconv>

#include "io/json_atoms.hpp"
#include "support/parallel.hpp"

namespace boxeval::json {

bool Scanner::refill() {
    checkpoint();
    start_ += size_;
    at_ = 0;
    size_ = file_.read(start_, chunk_.size(), chunk_.data());
    return size_ > 0;
}

void Scanner::fail(const std::string& expected) {
    const int c = peek();
    if (c == end_of_file) throw Fault{offset(), "the file is cut short, expected " + expected};
    throw Fault{offset(), "got '" + excerpt(std::string(1, char(c))) + "', expected " + expected};
}

int Scanner::next() {
    while (is_space(peek())) ++at_;
    return peek();
}

bool Scanner::take(char wanted) {
    if (next() != wanted) return false;
    ++at_;
    return true;
}

bool Scanner::take_separator(char closer) {
    if (take(',')) return true;
    if (!take(closer)) fail(std::string("',' or '") + closer + "'");
    return false;
}

std::string Scanner::key() {
    if (next() != '"') fail("a key in double quotes");
    std::string name = string();
    if (!take(':')) fail("':'");
    return name;
}

void Scanner::skip_value(int depth) {
    const int first = next();
    if (first == '"') return void(string());
    if (first != '[' && first != '{') return skip_atom();
    if (depth >= deepest_nesting) {
        throw Fault{offset(), "nested too deeply, the limit is " + std::to_string(deepest_nesting) +
                                  " levels"};
    }
    ++at_;
    const char closer = first == '[' ? ']' : '}';
    if (take(closer)) return;
    do {
        if (first == '{') key();
        skip_value(depth + 1);
    } while (take_separator(closer));
}

void Scanner::skip_atom() {
    const auto continues = [](int c) {
        return (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+' ||
               ((c | ' ') >= 'a' && (c | ' ') <= 'z');
    };
    const std::size_t begin = offset();
    atom_.clear();
    for (; continues(peek()) && atom_.size() <= longest_atom; ++at_) atom_ += chunk_[at_];
    if (is_atom(atom_)) return;
    if (atom_.empty() || peek() == end_of_file) fail("a JSON value");
    throw Fault{begin, "got " + excerpt(atom_) + ", expected a JSON value"};
}

std::string Scanner::string() {
    constexpr std::size_t kept = 15;  // Longer than any list's key, and needs no allocation.
    std::string start;
    ++at_;
    for (int c = peek(); c != '"'; c = peek()) {
        if (c < ' ') fail("'\"' to end the string");
        if (c >= 0x80) {
            skip_multibyte();
        } else {
            ++at_;
            if (c == '\\') c = static_cast<unsigned char>(escape());
        }
        if (start.size() < kept) start += char(c);
    }
    ++at_;
    return start;
}

// Returns the character of an ASCII \u escape, and '?' for all other escapes.
char Scanner::escape() {
    if (std::string_view("\"\\/bfnrtu").find(char(peek())) == std::string_view::npos) {
        fail("an escape such as \\\\ or \\n after the backslash");
    }
    if (chunk_[at_++] != 'u') return '?';
    unsigned code = 0;
    for (int i = 0; i < 4; ++i, ++at_) {
        const char c = char(peek());
        unsigned digit = 0;
        if (std::from_chars(&c, &c + 1, digit, 16).ptr == &c) fail("four hex digits after \\u");
        code = 16 * code + digit;
    }
    return code < 0x80 ? char(code) : '?';
}

void Scanner::skip_multibyte() {
    const std::size_t begin = offset();
    std::string bytes(1, chunk_[at_++]);
    while (bytes.size() < 4 && (peek() & 0xc0) == 0x80) bytes += chunk_[at_++];
    if (simdjson::validate_utf8(bytes)) return;
    if (peek() == end_of_file) fail("the rest of a character");
    throw Fault{begin, "got " + excerpt(bytes) + ", expected UTF-8; save the file as UTF-8"};
}

}  // namespace boxeval::json
