#include "io/json_tokens.hpp"

#include <simdjson.h>

namespace boxeval::json {

Tokenizer::Tokenizer() {
    static_assert(padding >= simdjson::SIMDJSON_PADDING);
    const auto& best = simdjson::get_active_implementation();
    if (best->create_dom_parser_implementation(0, 0, simdjson_)) throw std::bad_alloc();
}

Tokenizer::~Tokenizer() = default;

Tokens Tokenizer::tokenize(std::span<char> text) {
    std::memset(text.data() + text.size(), 0, padding);
    has_escapes_ = std::memchr(text.data(), '\\', text.size()) != nullptr;
    if (simdjson_->capacity() < text.size() && simdjson_->set_capacity(text.size() * 5 / 4)) {
        throw std::bad_alloc();
    }
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    if (simdjson_->stage1(bytes, text.size(), simdjson::stage1_mode::regular)) throw Malformed{};
    return {text.data(), simdjson_->structural_indexes.get()};
}

std::string_view Tokenizer::string(std::string_view token) {
    if (!token.starts_with('"')) throw Malformed{};
    if (!has_escapes_ || token.find('\\') == token.npos) return token.substr(1, token.size() - 2);
    std::uint8_t* begin = at_least(unescaped_, token.size() + padding);
    const auto* quote = reinterpret_cast<const std::uint8_t*>(token.data());
    const std::uint8_t* end = simdjson_->parse_wobbly_string(quote + 1, begin);
    if (end == nullptr) throw Malformed{};
    return {reinterpret_cast<const char*>(begin), std::size_t(end - begin)};
}

Tokens Tokenizer::skip(Tokens tokens, int depth) {
    const char first = tokens.first_byte();
    if (first != '[' && first != '{') {
        const std::string_view token = tokens.take();
        if (!ShortDecimal(token).valid() && !is_atom(token)) string(token);
        return tokens;
    }
    if (depth >= deepest_nesting) throw Malformed{};
    tokens.require(first);
    const char closer = first == '[' ? ']' : '}';
    if (tokens.take(closer)) return tokens;
    do {
        if (first == '{') {
            string(tokens.take());
            tokens.require(':');
        }
        // Polygons are most of an annotation file, so their numbers skip the recursive call.
        if (ShortDecimal(tokens.peek(1)).valid()) {
            ++tokens.at;
        } else {
            tokens = skip(tokens, depth + 1);
        }
    } while (tokens.take_separator(closer));
    return tokens;
}

}  // namespace boxeval::json
