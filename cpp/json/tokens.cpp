#include "json/tokens.hpp"

namespace boxeval::json {

bool is_number(std::string_view token) {
    const char* at = token.data();
    const char* const end = at + token.size();
    const auto take = [&](char c) { return at != end && *at == c && (++at, true); };
    const auto take_digits = [&] {
        const char* const first = at;
        while (at != end && *at >= '0' && *at <= '9') ++at;
        return at != first;
    };
    take('-');
    if (!take('0') && !take_digits()) return false;
    if (take('.') && !take_digits()) return false;
    if (take('e') || take('E')) {
        if (!take('+')) take('-');
        if (!take_digits()) return false;
    }
    return at == end && token.size() <= longest_atom;
}

bool is_atom(std::string_view token) {
    return is_number(token) || token == "true" || token == "false" || token == "null" ||
           token == "NaN" || token == "Infinity" || token == "-Infinity";
}

}  // namespace boxeval::json
