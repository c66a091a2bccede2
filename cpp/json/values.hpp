// Single values out of simdjson's On-Demand parser. Each function consumes its value whole.
#pragma once

#include <simdjson.h>

#include <cmath>
#include <optional>

#include "json/tokens.hpp"

namespace boxeval::json {

using Value = simdjson::ondemand::value;

// The value's first token: all of a number, word or string, or an opening bracket.
simdjson_really_inline std::string_view token_of(Value& value) {
    std::string_view token = value.raw_json_token();
    while (token.size() > 1 && is_space(token.back())) token.remove_suffix(1);
    return token;
}

inline std::optional<double> long_real(Value& value, std::string_view token) {
    double real = 0;
    if (token.size() <= longest_atom && value.get_double().get(real) == simdjson::SUCCESS)
        return real;
    if (token == "NaN") return NAN;
    if (token == "Infinity") return INFINITY;
    if (token == "-Infinity") return -INFINITY;
    return {};
}

simdjson_really_inline std::optional<double> real_of(Value& value, std::string_view token) {
    if (const ShortDecimal number(token); number.valid()) return number.real();
    return long_real(value, token);
}

// 7 or 7.0, but no float so large that neighbouring integers were rounded into it.
simdjson_really_inline std::optional<std::int64_t> integer_of(Value& value,
                                                              std::string_view token) {
    if (const ShortDecimal number(token); number.is_integer()) return number.integer();
    std::int64_t integer = 0;
    if (value.get_int64().get(integer) == simdjson::SUCCESS) return integer;
    const std::optional<double> real = long_real(value, token);
    if (real && std::abs(*real) < 0x1p53 && *real == std::trunc(*real)) return std::int64_t(*real);
    return {};
}

// Checks all of a value's syntax, where simdjson's own skipping only counts brackets.
void skip_nested(Value& value, int depth);

simdjson_really_inline void skip(Value& value, int depth) {
    if (!ShortDecimal(value.raw_json_token()).valid()) skip_nested(value, depth);
}

}  // namespace boxeval::json
