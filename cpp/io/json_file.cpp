#include "io/json_file.hpp"

#include <algorithm>
#include <system_error>

#include "support/buffer.hpp"
#include "support/errors.hpp"
#include "support/parallel.hpp"

namespace boxeval::json {

std::string excerpt(std::string_view text) {
    constexpr std::size_t longest = 40;
    std::string shown;
    for (const char c : text.substr(0, longest)) {
        if (c >= ' ' && c <= '~') {
            shown += c;
        } else {
            const auto byte = static_cast<unsigned char>(c);
            constexpr std::string_view digits = "0123456789abcdef";
            shown += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
        }
    }
    return text.size() > longest ? shown + "..." : shown;
}

std::size_t File::read(std::size_t offset, std::size_t count, char* target) const {
    count = std::min(count, size_ - std::min(offset, size_));
    for (std::size_t done = 0; done < count;) {
        std::error_code error;
        const auto got =
            platform::read_at(handle_, offset + done, count - done, target + done, error);
        if (error) throw InputError(error.message());
        if (got == 0) throw InputError("the file shrank while it was being read");
        done += got;
    }
    return count;
}

std::string File::location(std::size_t offset) const {
    const Chunks chunks{offset};
    Buffer<char> chunk(chunks.length);
    std::size_t line = 1, line_start = 0;
    for (std::size_t i = 0; i < chunks.size(); ++i) {
        checkpoint();
        const std::size_t begin = chunks.begin(i);
        const std::string_view text(chunk.data(), read(begin, chunks.end(i) - begin, chunk.data()));
        for (auto at = text.find('\n'); at != text.npos; at = text.find('\n', at + 1)) {
            ++line;
            line_start = begin + at + 1;
        }
    }
    return "line " + std::to_string(line) + ", column " + std::to_string(offset - line_start + 1) +
           " (byte " + std::to_string(offset) + ")";
}

}  // namespace boxeval::json
