// Parses numbers and literals as Python's `json` writes them, including NaN and Infinity.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace boxeval::json {

constexpr int deepest_nesting = 200;
constexpr std::size_t longest_atom = 4096;

constexpr bool is_space(int c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

bool is_number(std::string_view token);

// Whether the token is a number, true, false, null, NaN, Infinity or -Infinity.
bool is_atom(std::string_view token);

// `parse_real` and `parse_integer` read past the token's end, so the text must be padded. Floats
// are correctly rounded. They may be in quotes, as converters from XML leave them.
std::optional<double> parse_real(std::string_view token);

// Rounds digits × 10^exponent correctly. Returns false in the rare case that it cannot.
bool scale_digits(std::uint64_t digits, int exponent, bool is_negative, double& value);

// Accepts 7 and 7.0, but not a float so large that several integers round to it.
std::optional<std::int64_t> parse_integer(std::string_view token);

// An unsigned number of up to eight characters without an exponent, which is nearly every number in
// a COCO file. It is read as one 64-bit word, because the CPU mispredicts the end of a loop over
// digits.
class ShortDecimal {
  public:
    // Eight bytes from the token's start must be readable.
    explicit ShortDecimal(std::string_view token) {
        static_assert(std::endian::native == std::endian::little);
        if (token.size() - 1 >= 8) return;
        std::uint64_t word;
        std::memcpy(&word, token.data(), 8);
        word ^= each_byte * '0';
        const bool bad_start = ((word & 0xff) > 9) | (((word & 0xf0ff) == 0) & (token.size() > 1));
        word <<= 64 - 8 * token.size();
        point_ = (((word + each_byte * 0x76) | word) >> 7) & each_byte;
        word_ = word ^ (point_ * ('.' ^ '0'));
        const bool one_point = ((point_ & (point_ - 1)) | (word_ & (point_ * 0xff))) == 0;
        valid_ = !bad_start & one_point & (point_ >> 56 == 0);
    }

    bool valid() const { return valid_; }
    bool is_integer() const { return valid_ & (point_ == 0); }
    std::int64_t integer() const { return digits_of(word_); }

    // Both operands are exact, so the quotient is correctly rounded.
    double real() const {
        static constexpr double scale[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1};
        const std::uint64_t whole = word_ & (point_ - (point_ != 0));
        return double(digits_of(word_ - whole + (whole << 8))) /
               scale[std::countr_zero(point_ | std::uint64_t{1} << 56) / 8];
    }

  private:
    static constexpr std::uint64_t each_byte = 0x0101010101010101;

    // Joins neighbouring digits, then pairs, then fours.
    static std::int64_t digits_of(std::uint64_t word) {
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
        return std::uint32_t(word * 10000 + (word >> 32));
    }

    std::uint64_t word_ = 0;   // One digit per byte, the last in the top byte; the point is 0.
    std::uint64_t point_ = 0;  // 1 in the point's byte.
    bool valid_ = false;
};

}  // namespace boxeval::json
