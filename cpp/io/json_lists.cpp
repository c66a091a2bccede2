#include "io/json_lists.hpp"

#include "io/json_atoms.hpp"
#include "io/json_in_order.hpp"
#include "io/json_records.hpp"
#include "io/json_scanner.hpp"
#include "support/parallel.hpp"

namespace boxeval::json {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// The comma of the first `}, {"key"` that starts in [from, to).
std::size_t guess_separator(std::string_view text, std::size_t from, std::size_t to,
                            std::string_view key) {
    const std::string_view starts = text.substr(0, to);
    for (auto brace = starts.find('}', from); brace != nowhere;
         brace = starts.find('}', brace + 1)) {
        std::size_t at = brace + 1;
        const auto take = [&](std::string_view wanted) {
            while (at < text.size() && is_space(text[at])) ++at;
            return text.substr(at).starts_with(wanted) && (at += wanted.size(), true);
        };
        if (!take(",")) continue;
        const std::size_t comma = at - 1;
        if (take("{") && take(key)) return comma;
    }
    return nowhere;
}

struct alignas(128) Worker {
    Buffer<char> text;
    Tokenizer tokenizer;
};

// The records between two separators, at these offsets. Aligned, like `Worker`, so that
// threads do not write to one cache line.
struct alignas(128) Piece {
    bool parsed = false;
    std::size_t begin = 0, end = 0;
    Table table;
};

class ListReader {
  public:
    ListReader(const File& file, std::size_t offset, const std::vector<Field>& fields,
               const Options& options, Table& table)
        : file_(file),
          fields_(fields),
          options_(options),
          table_(table),
          start_(offset),
          next_(offset) {}

    std::size_t read() {
        Scanner scanner(file_, start_ + 1);
        if (scanner.take(']')) return scanner.offset();
        // A short list is over before any thread starts.
        read_exactly(start_ + 1 + options_.piece_bytes / 8);
        if (!ended_ && scanner.take('{') && scanner.next() == '"') {
            first_key_ = '"' + scanner.key();
            reach_ = 2 * options_.piece_bytes + 4 * (next_ - start_) / table_.rows;
            read_in_parallel();
        }
        read_exactly(nowhere);
        table_.finish(fields_);
        return next_ + 1;
    }

  private:
    void read_in_parallel() {
        const std::size_t base = next_;
        const Pieces spans{file_.size() - base, options_.piece_bytes};
        std::vector<Worker> workers(worker_count(spans.size(), options_.threads));
        const auto produce = [&](std::size_t span, int worker, Piece& piece) {
            piece.parsed = parse_guessed(base + spans.begin(span), workers[worker], piece);
        };
        const auto consume = [&](std::size_t span, Piece& piece) {
            read_exactly(piece.parsed ? piece.begin : base + spans.end(span));
            if (!ended_ && piece.parsed && piece.begin == next_) append(piece);
            return !ended_;
        };
        in_order<Piece>(spans.size(), int(workers.size()), produce, consume);
    }

    // From the first guess in the span at `offset` to the first guess after it.
    bool parse_guessed(std::size_t offset, Worker& worker, Piece& piece) const {
        const std::size_t span = options_.piece_bytes;
        std::size_t size = 0, first = nowhere, last = nowhere;
        for (std::size_t extra = span / 32 + 1; last == nowhere; extra *= 4) {
            if (size > reach_ || offset + size == file_.size()) return false;
            char* text = at_least(worker.text, span + extra + Tokenizer::padding);
            size += file_.read(offset + size, span + extra - size, text + size);
            first = guess_separator({text, size}, 0, span, first_key_);
            if (first == nowhere) return false;
            last = guess_separator({text, size}, span, size, first_key_);
        }
        piece.begin = offset + first;
        piece.end = offset + last;
        try {
            parse_records({&worker.text[first], last + 1 - first}, piece.begin, fields_,
                          worker.tokenizer, piece.table);
            return true;
        } catch (const Fault&) {
            return false;  // If the file is at fault and not the guess, the scanner will say so.
        }
    }

    // Reads records until the next separator is at `limit` or beyond.
    void read_exactly(std::size_t limit) {
        while (!ended_ && next_ < limit) {
            try {
                exact_.begin = next_;
                exact_.end = scan_records(std::min(limit, next_ + options_.piece_bytes));
                const std::size_t size = exact_.end + 1 - next_;
                char* text = at_least(own_.text, size + Tokenizer::padding);
                file_.read(next_, size, text);
                parse_records({text, size}, next_, fields_, own_.tokenizer, exact_.table);
            } catch (Fault& fault) {
                fault.record = table_.rows + fault.record.value_or(0);
                throw;
            }
            append(exact_);
        }
    }

    // The offset of the first separator at `limit` or beyond, or of the list's end.
    std::size_t scan_records(std::size_t limit) {
        Scanner scanner(file_, next_ + 1);
        for (std::size_t record = 0;; ++record) {
            try {
                const std::size_t begin = scanner.offset();
                scanner.skip_value();
                ended_ = !scanner.take_separator(']');
                if (scanner.offset() - begin > longest_record) {
                    throw Fault{begin, "the record is too long, the limit is 1 GiB"};
                }
            } catch (Fault& fault) {
                fault.record = record;
                throw;
            }
            if (ended_ || scanner.offset() > limit) return scanner.offset() - 1;
        }
    }

    void append(Piece& piece) {
        next_ = piece.end;
        const auto rows = double(table_.rows + piece.table.rows);
        const double to_come = ended_ ? 0 : double(file_.size() - next_) / double(next_ - start_);
        table_.append(fields_, piece.table, std::size_t(rows * (1 + 1.5 * to_come)));
    }

    const File& file_;
    const std::vector<Field>& fields_;
    const Options& options_;
    Table& table_;
    const std::size_t start_;
    std::size_t next_;  // The '[', ',' or ']' that follows the records read so far.
    bool ended_ = false;
    std::string first_key_;  // Tells records from the objects nested in them, most of the time.
    std::size_t reach_ = 0;  // How far to look for a piece's end; the list's last piece has none.
    Worker own_;
    Piece exact_;
};

}  // namespace

std::size_t read_list(const File& file, std::size_t offset, const std::vector<Field>& fields,
                      const Options& options, Table& table) {
    table.reset(fields.size());
    return ListReader(file, offset, fields, options, table).read();
}

}  // namespace boxeval::json
