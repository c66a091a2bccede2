#include "io/strings.hpp"

#include <algorithm>
#include <cstring>

namespace boxeval {
namespace {

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

std::string_view trimmed(std::string_view text) {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    return text;
}

}  // namespace

void PlacedStrings::add(std::int64_t place, std::string_view text) {
    text = trimmed(text);
    const std::size_t start = bytes.size();
    bytes.resize(start + text.size());
    if (!text.empty()) std::memcpy(&bytes[start], text.data(), text.size());
    places.push_back(place);
    offsets.push_back(static_cast<std::int64_t>(bytes.size()));
}

void add_lines(std::string_view text, std::int64_t file, PlacedStrings& lines) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
    for (std::int64_t number = 1; !text.empty(); ++number) {
        const std::size_t length = std::min(text.find(line_end), text.size());
        const std::string_view line = trimmed(text.substr(0, length));
        if (!line.empty()) lines.add((file << place_bits) | number, line);
        text.remove_prefix(std::min(length + 1, text.size()));
    }
}

}  // namespace boxeval
