#include "io/number_rows.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "io/json_atoms.hpp"

namespace boxeval {
namespace {

// These and every number of as many digits are exact as doubles, so their quotient is rounded
// right.
constexpr std::array powers_of_ten{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

bool is_in_number(char c) { return unsigned(c - '-') <= '9' - '-'; }

// Appends the digits to `value`, and returns how many there were.
std::size_t read_digits(const char*& at, std::uint64_t& value) {
    const char* first = at;
    for (unsigned digit = 0; (digit = unsigned(*at - '0')) < 10; ++at) value = 10 * value + digit;
    return at - first;
}

bool read_real(const char*& at, double& value) {
    const char* first = at;
    const bool is_negative = *at == '-';
    at += is_negative;
    std::uint64_t digits = 0;
    const std::size_t whole = read_digits(at, digits);
    const std::size_t decimals = *at == '.' ? read_digits(++at, digits) : 0;
    if (whole == 0) return false;
    if (whole + decimals < powers_of_ten.size() && (*at | ' ') != 'e') {
        value = double(std::int64_t(digits)) / powers_of_ten[decimals];
        value = is_negative ? -value : value;
        return true;
    }
    // Nineteen digits fit into 64 bits. Python's `repr` writes up to 17.
    if (whole + decimals <= 19 && (*at | ' ') != 'e' &&
        json::scale_digits(digits, -int(decimals), is_negative, value))
        return true;
    while (is_in_number(*at) || (*at | ' ') == 'e' || *at == '+') ++at;
    // `parse_real` reads past the number, so it gets a copy with spaces after it.
    std::array<char, 128> padded{};
    const std::size_t length = at - first;
    if (length > padded.size() / 2) return false;
    padded.fill(' ');
    std::copy(first, at, padded.begin());
    const std::optional<double> real = json::parse_real({padded.data(), length});
    value = real.value_or(0);
    return real.has_value();
}

// It may be written as 7.0.
bool read_integer(const char*& at, std::int64_t& value) {
    const bool is_negative = *at == '-';
    at += is_negative;
    std::uint64_t digits = 0;
    const std::size_t count = read_digits(at, digits);
    if (count == 0 || count > 18) return false;
    if (at[0] == '.' && at[1] == '0') {
        ++at;
        while (*at == '0') ++at;
    }
    value = is_negative ? -std::int64_t(digits) : std::int64_t(digits);
    return true;
}

// Every line must end in a line feed, which is what stops each loop.
bool parse_lines(std::string_view text, char delimiter, std::span<const NumberColumn> columns,
                 std::size_t& row) {
    const char* end = text.data() + text.size();
    for (const char* at = text.data(); at < end; ++row) {
        for (const NumberColumn& column : columns) {
            if (column.reals) {
                if (!read_real(at, column.reals[row])) return false;
            } else if (column.integers) {
                if (!read_integer(at, column.integers[row])) return false;
            } else {
                while (is_in_number(*at)) ++at;
            }
            const bool is_last = &column == &columns.back();
            at += is_last && *at == '\r';
            if (*at++ != (is_last ? '\n' : delimiter)) return false;
        }
    }
    return true;
}

}  // namespace

std::size_t count_rows(std::string_view text) {
    return std::ranges::count(text, '\n') + (!text.empty() && text.back() != '\n');
}

bool parse_number_rows(std::string_view text, char delimiter,
                       std::span<const NumberColumn> columns) {
    if (columns.empty() || delimiter == '\n') return false;
    const std::size_t whole_lines = text.rfind('\n') + 1;
    std::size_t row = 0;
    if (!parse_lines(text.substr(0, whole_lines), delimiter, columns, row)) return false;
    return whole_lines == text.size() ||
           parse_lines(std::string(text.substr(whole_lines)) + '\n', delimiter, columns, row);
}

}  // namespace boxeval
