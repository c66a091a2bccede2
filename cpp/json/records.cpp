#include "json/records.hpp"

#include <array>

#include "json/file.hpp"
#include "json/values.hpp"

namespace boxeval::json {
namespace {

namespace ondemand = simdjson::ondemand;

// Fills a piece from the records of one text.
class Filler {
  public:
    Filler(std::string_view text, std::size_t offset, const std::vector<Field>& fields,
           Table& piece)
        : text_(text),
          offset_(offset),
          has_escapes_(text.find('\\') != text.npos),
          fields_(fields),
          piece_(piece) {}

    simdjson_really_inline void add_record(Value& record) {
        const std::string_view opening = record.raw_json_token();
        if (!opening.starts_with('{')) refuse("a record", token_of(record), "an object");
        std::size_t place = 0;
        for (auto result : record.get_object()) {
            ondemand::field member = std::move(result);
            const std::size_t index =
                field_of(has_escapes_ ? member.unescaped_key(true).value() : member.escaped_key(),
                         place++ % usual_.size());
            if (index == fields_.size()) {
                skip(member.value(), 1);
            } else {
                store(fields_[index], piece_.columns[index], member.value());
            }
        }
        ++piece_.rows;
    }

  private:
    struct KnownKey {
        std::string_view key;
        std::size_t field;
    };

    // Records nearly always have the keys of the one before, in the same order.
    simdjson_really_inline std::size_t field_of(std::string_view key, std::size_t place) {
        KnownKey& usual = usual_[place];
        if (key.empty() || !same_key(key, usual.key)) {
            const auto found = std::ranges::find(fields_, key, &Field::key);
            usual = {key, std::size_t(found - fields_.begin())};
        }
        return usual.field;
    }

    // Keys lie in padded buffers, so whole words can be compared.
    static simdjson_really_inline bool same_key(std::string_view a, std::string_view b) {
        if (a.size() != b.size()) return false;
        for (std::size_t at = 0;; at += 8) {
            std::uint64_t x, y;
            std::memcpy(&x, a.data() + at, 8);
            std::memcpy(&y, b.data() + at, 8);
            if (a.size() - at <= 8) return (x ^ y) << (64 - 8 * (a.size() - at)) == 0;
            if (x != y) return false;
        }
    }

    simdjson_really_inline void store(const Field& field, Column& column, Value& value) {
        const std::string_view token = token_of(value);
        if (token == "null") return;
        const std::size_t row = piece_.rows;
        switch (field.kind) {
            case Kind::id:
                *next_cell<std::int64_t>(field, column, token) =
                    id_of(field, column, row, value, token);
                break;
            case Kind::real:
            case Kind::size:
                if (const auto real = real_of(value, token)) {
                    *next_cell<double>(field, column, token) = *real;
                } else {
                    if (field.kind == Kind::real) refuse(field.key, token, "a number");
                    skip(value, 1);
                }
                break;
            case Kind::box:
                read_box(field, value, token,
                         *next_cell<std::array<double, 4>>(field, column, token));
                break;
            case Kind::flag:
                *next_cell<bool>(field, column, token) = flag_of(field, value, token);
                break;
            case Kind::text:
                if (!token.starts_with('"') && !is_number(token)) return skip(value, 1);
                *next_cell<std::int64_t>(field, column, token) = text_of(column, row, value, token);
                break;
            case Kind::id_list:
                read_ids(field, column, value, token);
        }
    }

    simdjson_really_inline void claim_row(const Field& field, Column& column,
                                          std::string_view token) {
        if (column.rows != piece_.rows) [[unlikely]] {
            if (column.rows > piece_.rows) refuse("a second " + field.key, token, "only one");
            column.pad(field, piece_.rows);
        }
        ++column.rows;
    }

    template <class T>
    static simdjson_really_inline T* cell_at(Column& column, std::size_t cell) {
        const std::size_t end = (cell + 1) * sizeof(T);
        if (column.cells.size() < end) [[unlikely]]
            column.cells.resize(2 * end);
        return reinterpret_cast<T*>(column.cells.data()) + cell;
    }

    template <class T>
    simdjson_really_inline T* next_cell(const Field& field, Column& column,
                                        std::string_view token) {
        claim_row(field, column, token);
        return cell_at<T>(column, piece_.rows);
    }

    std::int64_t text_of(Column& column, std::size_t cell, Value& value, std::string_view token) {
        if (column.first_string < 0) column.first_string = std::int64_t(piece_.rows);
        column.text_cells.push_back(std::uint32_t(cell));
        // "Wobbly" keeps the lone surrogates that Python writes for undecodable file names.
        return column.texts.append(token.starts_with('"') ? value.get_wobbly_string().value()
                                                          : token);
    }

    simdjson_really_inline std::int64_t id_of(const Field& field, Column& column, std::size_t cell,
                                              Value& value, std::string_view token) {
        if (token.starts_with('"')) return text_of(column, cell, value, token);
        const auto integer = integer_of(value, token);
        if (!integer) refuse(field.key, token, "a signed 64-bit integer or a string");
        if (column.first_integer < 0) column.first_integer = std::int64_t(piece_.rows);
        return *integer;
    }

    void read_ids(const Field& field, Column& column, Value& value, std::string_view token) {
        if (token != "[") refuse(field.key, token, "a list of ids");
        claim_row(field, column, token);
        for (Value element : value.get_array()) {
            const std::size_t cell = column.owners.size();
            *cell_at<std::int64_t>(column, cell) =
                id_of(field, column, cell, element, token_of(element));
            column.owners.push_back(std::int64_t(piece_.rows));
        }
    }

    simdjson_really_inline bool flag_of(const Field& field, Value& value, std::string_view token) {
        if (token == "true" || token == "false") return token == "true";
        const std::int64_t flag = integer_of(value, token).value_or(-1);
        if (flag != 0 && flag != 1) refuse(field.key, token, "0, 1, true or false");
        return flag == 1;
    }

    simdjson_really_inline void read_box(const Field& field, Value& value, std::string_view opening,
                                         std::array<double, 4>& box) {
        std::size_t count = 0;
        if (opening == "[") {
            for (Value element : value.get_array()) {
                const auto real = count < 4 ? real_of(element, token_of(element)) : std::nullopt;
                if (!real) refuse(field.key, opening, four_numbers);
                box[count++] = *real;
            }
        }
        if (count != 4) refuse(field.key, opening, four_numbers);
    }

    [[noreturn, gnu::cold]] void refuse(std::string_view what, std::string_view token,
                                        const char* expected) const {
        const std::size_t at = token.data() - text_.data();
        std::string shown(token);
        if (token == "[" || token == "{") {
            const std::string_view rest = text_.substr(at, 1024);
            shown = rest.substr(0, std::min(rest.find(token == "[" ? ']' : '}'), rest.size()) + 1);
            std::erase_if(shown, is_space);
        }
        throw Fault{offset_ + at,
                    "got " + std::string(what) + " " + excerpt(shown) + ", expected " + expected,
                    piece_.rows};
    }

    static constexpr const char* four_numbers = "four numbers: [x, y, width, height]";

    std::string_view text_;
    std::size_t offset_;
    bool has_escapes_;
    const std::vector<Field>& fields_;
    Table& piece_;
    std::array<KnownKey, 16> usual_{};
};

}  // namespace

struct RecordParser::Simdjson {
    ondemand::parser parser;
};

RecordParser::RecordParser() : simdjson_(std::make_unique<Simdjson>()) {}
RecordParser::~RecordParser() = default;

void RecordParser::parse(std::span<char> text, std::size_t offset, const std::vector<Field>& fields,
                         Table& piece) {
    static_assert(padding >= simdjson::SIMDJSON_PADDING);
    text.front() = '[';
    text.back() = ']';
    // Unbalanced brackets lead simdjson to the byte after the text, which must then stop it.
    std::memset(text.data() + text.size(), 0, padding);
    piece.reset(fields.size());

    ondemand::parser& parser = simdjson_->parser;
    if (parser.capacity() < text.size() && parser.allocate(text.size() * 5 / 4))
        throw std::bad_alloc();
    try {
        ondemand::document document =
            parser.iterate(text.data(), text.size(), text.size() + padding);
        Filler filler({text.data(), text.size()}, offset, fields, piece);
        for (Value record : document.get_array()) filler.add_record(record);
        if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
    } catch (const simdjson::simdjson_error& error) {
        throw Fault{offset, error.what(), piece.rows};
    }
}

}  // namespace boxeval::json
