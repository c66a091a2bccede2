#include "io/json_atoms.hpp"

#include <simdjson.h>

#include <cmath>
#include <string>

namespace boxeval::json {

namespace numbers = simdjson::builtin::numberparsing;

bool is_number(std::string_view token) {
    const char* at = token.data();
    const char* const end = at + token.size();
    const auto take = [&](char c) {
        const bool found = at != end && *at == c;
        at += found;
        return found;
    };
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

std::optional<double> parse_real(std::string_view token) {
    if (token.size() > longest_atom) return {};
    const auto real = numbers::parse_double(reinterpret_cast<const std::uint8_t*>(token.data()));
    if (!real.error()) return real.value_unsafe();
    if (token.size() > 2 && token.starts_with('"') && token.ends_with('"')) {
        std::string number(token.substr(1, token.size() - 2));
        if (!is_number(number)) return {};
        const std::size_t size = number.size();
        number.append(simdjson::SIMDJSON_PADDING, ' ');
        return parse_real({number.data(), size});
    }
    if (token == "NaN") return NAN;
    if (token == "Infinity") return INFINITY;
    if (token == "-Infinity") return -INFINITY;
    return {};
}

bool scale_digits(std::uint64_t digits, int exponent, bool is_negative, double& value) {
    return numbers::compute_float_64(exponent, digits, is_negative, value);
}

std::optional<std::int64_t> parse_integer(std::string_view token) {
    const auto whole = numbers::parse_integer(reinterpret_cast<const std::uint8_t*>(token.data()));
    if (!whole.error()) return whole.value_unsafe();
    if (token.starts_with('"')) return {};
    const std::optional<double> real = parse_real(token);
    if (real && std::abs(*real) < 0x1p53 && *real == std::trunc(*real)) return std::int64_t(*real);
    return {};
}

}  // namespace boxeval::json
