#include "json/values.hpp"

namespace boxeval::json {

void skip_nested(Value& value, int depth) {
    const std::string_view token = token_of(value);
    if (token.starts_with('"')) return void(value.get_wobbly_string().value());
    if (token != "[" && token != "{") {
        if (is_atom(token)) return;
        throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
    if (depth >= deepest_nesting) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
    if (token == "[") {
        for (Value element : value.get_array()) skip(element, depth + 1);
        return;
    }
    for (simdjson::ondemand::field member : value.get_object()) {
        member.unescaped_key(true).value();
        skip(member.value(), depth + 1);
    }
}

}  // namespace boxeval::json
