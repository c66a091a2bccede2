// Numbers texts in order of first appearance.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "support/buffer.hpp"
#include "support/integer_map.hpp"

namespace boxeval {

// Writes the code of each `text_at(row)`, and returns the first row of each code.
template <class TextAt>
Buffer<std::int64_t> factorize_texts(std::span<std::int64_t> codes, TextAt text_at) {
    Buffer<std::int64_t> first_rows;
    IntegerMap code_of_hash;
    std::string_view previous;
    for (std::size_t row = 0; row < codes.size(); ++row) {
        const std::string_view text = text_at(row);
        // Rows of one frame usually follow each other, and comparing is cheaper than hashing.
        if (row > 0 && text == previous) {
            codes[row] = codes[row - 1];
            continue;
        }
        previous = text;
        // On a hash collision, tries the next key.
        for (std::uint64_t key = std::hash<std::string_view>{}(text);; ++key) {
            const auto next = std::int32_t(first_rows.size());
            if (code_of_hash.insert(std::int64_t(key), next)) {
                codes[row] = next;
                first_rows.push_back(std::int64_t(row));
                break;
            }
            codes[row] = code_of_hash.find(std::int64_t(key));
            if (text_at(std::size_t(first_rows[codes[row]])) == text) break;
        }
    }
    return first_rows;
}

}  // namespace boxeval
