#include "io/json_records.hpp"

#include <algorithm>
#include <array>

#include "io/json_file.hpp"

// The cursor stays in registers only if its address is never passed to a non-inlined function.
#define BOXEVAL_INLINE [[gnu::always_inline]] inline

namespace boxeval::json {
namespace {

// Caches the key, colon and white space that the previous record had at one member index, and the
// column that received its value.
struct UsualKey {
    static constexpr std::size_t words = 3;
    std::array<std::uint64_t, words> spelling{}, mask{};
    std::size_t size = 0;
    const Field* field = nullptr;
    Column* column = nullptr;

    bool matches(std::string_view text) const {
        std::uint64_t difference = text.size() ^ size;
        for (std::size_t i = 0; i < words; ++i) {
            std::uint64_t word;
            std::memcpy(&word, text.data() + 8 * i, 8);
            difference |= (word ^ spelling[i]) & mask[i];
        }
        return difference == 0;
    }

    void remember(std::string_view text) {
        size = text.size() <= sizeof spelling ? text.size() : 0;
        mask = {};
        std::memcpy(spelling.data(), text.data(), sizeof spelling);
        std::memset(mask.data(), 0xff, size);
    }
};

BOXEVAL_INLINE bool take_real(Tokens& tokens, double& real) {
    if (const ShortDecimal number(tokens.peek(1)); number.valid()) [[likely]] {
        real = number.real();
        ++tokens.at;
        return true;
    }
    const std::optional<double> parsed = parse_real(tokens.take());
    real = parsed.value_or(0);
    return parsed.has_value();
}

BOXEVAL_INLINE bool take_integer(Tokens& tokens, std::int64_t& integer) {
    if (const ShortDecimal number(tokens.peek(1)); number.is_integer()) [[likely]] {
        integer = number.integer();
        ++tokens.at;
        return true;
    }
    const std::optional<std::int64_t> parsed = parse_integer(tokens.take());
    integer = parsed.value_or(0);
    return parsed.has_value();
}

BOXEVAL_INLINE bool take_flag(Tokens& tokens, bool& flag) {
    if (tokens.first_byte() == 't' || tokens.first_byte() == 'f') {
        flag = tokens.first_byte() == 't';
        return is_atom(tokens.take());
    }
    std::int64_t integer = 0;
    const bool taken = take_integer(tokens, integer);
    flag = integer == 1;
    return taken && (flag | (integer == 0));
}

BOXEVAL_INLINE bool take_box(Tokens& tokens, std::array<double, 4>& box) {
    return tokens.take('[') && take_real(tokens, box[0]) && tokens.take(',') &&
           take_real(tokens, box[1]) && tokens.take(',') && take_real(tokens, box[2]) &&
           tokens.take(',') && take_real(tokens, box[3]) && tokens.take(']');
}

template <class T>
BOXEVAL_INLINE T& cell_at(Column& column, std::size_t cell) {
    const std::size_t end = (cell + 1) * sizeof(T);
    if (column.cells.size() < end) [[unlikely]]
        column.cells.resize(2 * end);
    return reinterpret_cast<T*>(column.cells.data())[cell];
}

class Filler {
  public:
    Filler(std::size_t offset, const std::vector<Field>& fields, Tokenizer& tokenizer, Table& chunk)
        : offset_(offset), fields_(fields), tokenizer_(tokenizer), chunk_(chunk) {}

    Tokens add_records(Tokens tokens) {
        do {
            if (!tokens.take('{')) refuse("a record", tokens, "an object");
            if (!tokens.take('}')) {
                std::size_t member_index = 0;
                do add_member(tokens, usual_[member_index++ % usual_.size()]);
                while (tokens.take_separator('}'));
            }
            ++chunk_.rows;
        } while (tokens.take(','));
        return tokens;
    }

  private:
    BOXEVAL_INLINE void add_member(Tokens& tokens, UsualKey& key) {
        if (!key.matches(tokens.peek(2))) [[unlikely]]
            look_up(tokens, key);
        tokens.at += 2;
        const Tokens value = tokens;
        if (key.field == nullptr || is_passed_over(key.field->kind, value.first_byte())) {
            tokens = tokenizer_.skip(value, 1);
            chunk_.has_more = true;
            return;
        }
        const Field& field = *key.field;
        Column& column = *key.column;
        const std::size_t row = chunk_.rows;
        if (column.rows != row) [[unlikely]] {
            if (column.rows > row) refuse("a second " + field.key, value, "only one");
            column.pad(field, row);
        }
        column.rows = row + 1;
        if (!take_value(tokens, field.kind, column, row)) [[unlikely]] {
            refuse(field.key, value, expectation(field.kind));
        }
    }

    void look_up(Tokens tokens, UsualKey& key) {
        const Tokens start = tokens;
        const auto field =
            std::ranges::find(fields_, tokenizer_.string(tokens.take()), &Field::key);
        tokens.require(':');
        key.remember(start.peek(2));
        key.field = field == fields_.end() ? nullptr : &*field;
        key.column = chunk_.columns.data() + (field - fields_.begin());
    }

    static bool is_passed_over(Kind kind, char first) {
        if (kind != Kind::size && kind != Kind::text) return first == 'n';
        return !(first >= '0' && first <= '9') && first != '-' &&
               !(kind == Kind::text && first == '"');
    }

    BOXEVAL_INLINE bool take_value(Tokens& tokens, Kind kind, Column& column, std::size_t row) {
        if (kind == Kind::id) return take_id(tokens, column, row);
        if (kind == Kind::box) return take_box(tokens, cell_at<std::array<double, 4>>(column, row));
        if (kind == Kind::flag) return take_flag(tokens, cell_at<bool>(column, row));
        if (kind == Kind::text) return add_text(tokens.take(), column, row);
        if (kind != Kind::id_list) return take_real(tokens, cell_at<double>(column, row));
        if (!tokens.take('[')) return false;
        if (tokens.take(']')) return true;
        do {
            if (!take_id(tokens, column, column.owners.size())) return false;
            column.owners.push_back(std::int64_t(chunk_.rows));
        } while (tokens.take_separator(']'));
        return true;
    }

    BOXEVAL_INLINE bool take_id(Tokens& tokens, Column& column, std::size_t cell) {
        if (tokens.first_byte() == '"') return add_text(tokens.take(), column, cell);
        if (column.first_integer < 0) column.first_integer = std::int64_t(chunk_.rows);
        return take_integer(tokens, cell_at<std::int64_t>(column, cell));
    }

    bool add_text(std::string_view token, Column& column, std::size_t cell) {
        if (column.first_string < 0) column.first_string = std::int64_t(chunk_.rows);
        column.text_cells.push_back(std::uint32_t(cell));
        const bool is_string = token.starts_with('"');
        cell_at<std::int64_t>(column, cell) =
            column.texts.append(is_string ? tokenizer_.string(token) : token);
        return is_string || is_atom(token);
    }

    static const char* expectation(Kind kind) {
        switch (kind) {
            case Kind::id:
                return "a signed 64-bit integer or a string";
            case Kind::id_list:
                return "a list of ids";
            case Kind::box:
                return "four numbers: [x, y, width, height]";
            case Kind::flag:
                return "0, 1, true or false";
            default:
                return "a finite number";
        }
    }

    [[noreturn, gnu::cold]] void refuse(const std::string& what, Tokens value,
                                        const char* expected) {
        const std::size_t offset = offset_ + *value.at;
        const std::uint32_t* end = tokenizer_.skip(value, 0).at;
        std::string shown;
        while (value.at != end && shown.size() < 100) shown += value.take().substr(0, 100);
        throw Fault{offset, "got " + what + " " + excerpt(shown) + ", expected " + expected,
                    chunk_.rows};
    }

    std::size_t offset_;
    const std::vector<Field>& fields_;
    Tokenizer& tokenizer_;
    Table& chunk_;
    std::array<UsualKey, 16> usual_{};
};

}  // namespace

void parse_records(std::span<char> text, std::size_t offset, const std::vector<Field>& fields,
                   Tokenizer& tokenizer, Table& chunk) {
    chunk.reset(fields.size());
    const std::span<char> records = text.subspan(1, text.size() - 2);
    try {
        Filler filler(offset + 1, fields, tokenizer, chunk);
        if (*filler.add_records(tokenizer.tokenize(records)).at != records.size())
            throw Malformed{};
    } catch (const Malformed&) {
        throw Fault{offset, "got malformed JSON", chunk.rows};
    }
}

}  // namespace boxeval::json
