#include "io/json_lists.hpp"

#include "io/json_atoms.hpp"
#include "io/json_in_order.hpp"
#include "io/json_records.hpp"
#include "io/json_scanner.hpp"
#include "support/parallel.hpp"

namespace boxeval::json {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// Returns the offset of the comma in the first `}, {"key"` that starts in [from, to).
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
struct alignas(128) Chunk {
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
        // A short list is read completely here, before any thread starts.
        read_exactly(start_ + 1 + options_.chunk_bytes / 8);
        if (!ended_ && scanner.take('{') && scanner.next() == '"') {
            first_key_ = '"' + scanner.key();
            reach_ = 2 * options_.chunk_bytes + 4 * (next_ - start_) / table_.rows;
            read_in_parallel();
        }
        read_exactly(nowhere);
        table_.finish(fields_);
        return next_ + 1;
    }

  private:
    void read_in_parallel() {
        const std::size_t base = next_;
        const Chunks spans{file_.size() - base, options_.chunk_bytes};
        std::vector<Worker> workers(worker_count(spans.size(), options_.threads));
        const auto produce = [&](std::size_t span, int worker, Chunk& chunk) {
            chunk.parsed = parse_guessed(base + spans.begin(span), workers[worker], chunk);
        };
        const auto consume = [&](std::size_t span, Chunk& chunk) {
            read_exactly(chunk.parsed ? chunk.begin : base + spans.end(span));
            if (!ended_ && chunk.parsed && chunk.begin == next_) append(chunk);
            return !ended_;
        };
        in_order<Chunk>(spans.size(), int(workers.size()), produce, consume);
    }

    // Parses from the first guessed separator in the span at `offset` to the first after that span.
    bool parse_guessed(std::size_t offset, Worker& worker, Chunk& chunk) const {
        const std::size_t span = options_.chunk_bytes;
        std::size_t size = 0, first = nowhere, last = nowhere;
        for (std::size_t extra = span / 32 + 1; last == nowhere; extra *= 4) {
            if (size > reach_ || offset + size == file_.size()) return false;
            char* text = at_least(worker.text, span + extra + Tokenizer::padding);
            size += file_.read(offset + size, span + extra - size, text + size);
            first = guess_separator({text, size}, 0, span, first_key_);
            if (first == nowhere) return false;
            last = guess_separator({text, size}, span, size, first_key_);
        }
        chunk.begin = offset + first;
        chunk.end = offset + last;
        try {
            parse_records({&worker.text[first], last + 1 - first}, chunk.begin, fields_,
                          worker.tokenizer, chunk.table);
            return true;
        } catch (const Fault&) {
            return false;  // If the file is wrong rather than the guess, the scanner reports it.
        }
    }

    // Reads records until the next separator is at `limit` or beyond.
    void read_exactly(std::size_t limit) {
        while (!ended_ && next_ < limit) {
            try {
                exact_.begin = next_;
                exact_.end = scan_records(std::min(limit, next_ + options_.chunk_bytes));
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

    // Returns the offset of the first separator at `limit` or beyond, or of the list's end.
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

    void append(Chunk& chunk) {
        next_ = chunk.end;
        const auto rows = double(table_.rows + chunk.table.rows);
        const double to_come = ended_ ? 0 : double(file_.size() - next_) / double(next_ - start_);
        table_.append(fields_, chunk.table, std::size_t(rows * (1 + 1.5 * to_come)));
    }

    const File& file_;
    const std::vector<Field>& fields_;
    const Options& options_;
    Table& table_;
    const std::size_t start_;
    std::size_t next_;  // The '[', ',' or ']' that follows the records read so far.
    bool ended_ = false;
    std::string first_key_;  // Usually distinguishes records from the objects nested in them.
    std::size_t reach_ = 0;  // How far to look for a chunk's end; the list's last chunk has none.
    Worker own_;
    Chunk exact_;
};

}  // namespace

std::size_t read_list(const File& file, std::size_t offset, const std::vector<Field>& fields,
                      const Options& options, Table& table) {
    table.reset(fields.size());
    return ListReader(file, offset, fields, options, table).read();
}

}  // namespace boxeval::json
