#include "io/lines.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>

namespace boxeval {
namespace {

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

std::string_view trimmed(std::string_view text) {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    return text;
}

}  // namespace

std::string_view Lines::read(const std::filesystem::path& path) {
    // Only a regular file has a size, so a stray named pipe is refused before it can hang the call.
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error) throw FileError("cannot be read: " + error.message());
    if (size > largest_file_) {
        throw FileError("is larger than the limit of " + std::to_string(largest_file_ >> 20) +
                        " MiB for this format");
    }
    std::filebuf file;
    file.pubsetbuf(nullptr, 0);
    if (!file.open(path, std::ios::in | std::ios::binary))
        throw FileError("cannot be read: " + std::generic_category().message(errno));
    char* content = at_least(content_, size);
    if (file.sgetn(content, std::streamsize(size)) != std::streamsize(size))
        throw FileError("became shorter while it was read");
    return {content, size};
}

void Lines::add_text(std::string_view text, std::int64_t number) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
    for (std::int64_t line_number = 1; !text.empty(); ++line_number) {
        const std::size_t length = std::min(text.find(line_end), text.size());
        const std::string_view line = trimmed(text.substr(0, length));
        text.remove_prefix(std::min(length + 1, text.size()));
        if (line.empty()) continue;
        bytes.resize(bytes.size() + line.size());
        std::ranges::copy(line, bytes.data() + offsets.back());
        offsets.push_back(std::int64_t(bytes.size()));
        files.push_back(number);
        line_numbers.push_back(line_number);
    }
}

}  // namespace boxeval
