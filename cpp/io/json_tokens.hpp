// simdjson's first stage, which finds every token and checks strings and UTF-8, and a cursor over
// the tokens. Its On-Demand front end is not used: that is slower, and checks only the brackets of
// the values that it skips.
#pragma once

#include <exception>
#include <memory>
#include <span>

#include "io/json_atoms.hpp"
#include "support/buffer.hpp"

namespace simdjson::internal {
class dom_parser_implementation;
}

namespace boxeval::json {

// The text is not JSON. The `Scanner` can say where and why.
struct Malformed : std::exception {};

// After the last token comes an empty one that nothing accepts, so no read needs a bounds check.
struct Tokens {
    const char* text;
    const std::uint32_t* at;

    char first_byte() const { return text[*at]; }

    // Returns the next `count` tokens, with the white space after each.
    std::string_view peek(int count) const {
        return {text + at[0], std::uint32_t(at[count] - at[0])};
    }

    std::string_view take() {
        std::string_view token = peek(1);
        while (!token.empty() && is_space(token.back())) token.remove_suffix(1);
        ++at;
        return token;
    }

    bool take(char wanted) { return first_byte() == wanted && (++at, true); }

    void require(char wanted) {
        if (!take(wanted)) throw Malformed{};
    }

    // Consumes the separator after a member. Returns true for a comma and false for `closer`.
    bool take_separator(char closer) { return take(',') || (require(closer), false); }
};

// Each thread keeps one tokenizer, to reuse its memory.
class Tokenizer {
  public:
    // A text must be followed by this many writable bytes.
    static constexpr std::size_t padding = 128;

    Tokenizer();
    ~Tokenizer();

    Tokens tokenize(std::span<char> text);

    // Returns a string token's decoded text, valid until the next call. Lone surrogates, which
    // Python writes for undecodable file names, are kept.
    std::string_view string(std::string_view token);

    // Checks the next value, which is `depth` levels deep, and returns the tokens after it.
    Tokens skip(Tokens tokens, int depth);

  private:
    std::unique_ptr<simdjson::internal::dom_parser_implementation> simdjson_;
    Buffer<std::uint8_t> unescaped_;
    bool has_escapes_ = false;
};

}  // namespace boxeval::json
