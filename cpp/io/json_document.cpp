#include "io/json_document.hpp"

#include <algorithm>

#include "io/json_scanner.hpp"
#include "support/errors.hpp"

namespace boxeval::json {
namespace {

class DocumentReader {
  public:
    DocumentReader(const File& file, const Options& options, std::vector<List>& lists)
        : file_(file), options_(options), lists_(lists) {}

    void read() {
        std::string start(3, '\0');
        file_.read(0, start.size(), start.data());
        scanner_.seek(start == "\xef\xbb\xbf" ? 3 : 0);
        if (scanner_.next() == '[') {
            read_into(lists_.at(0), "records");
        } else if (!scanner_.take('{')) {
            scanner_.fail("a JSON object or list");
        } else if (!scanner_.take('}')) {
            do read_member();
            while (scanner_.take_separator('}'));
        }
        if (scanner_.next() != Scanner::end_of_file) scanner_.fail("the end of the file");
    }

    const std::string& current_list() const { return current_list_; }

  private:
    void read_member() {
        const std::string key = scanner_.key();
        const auto list = std::ranges::find_if(
            lists_, [&](const List& wanted) { return std::ranges::count(wanted.keys, key) > 0; });
        if (list == lists_.end()) return scanner_.skip_value();
        if (scanner_.next() == '[') return read_into(*list, key);
        // The main key must hold a list or null; the other keys may hold unrelated data.
        if (key == list->keys.front() && scanner_.next() != 'n') scanner_.fail("a list of " + key);
        scanner_.skip_value();
    }

    void read_into(List& list, const std::string& key) {
        if (!list.found_as.empty()) {
            throw Fault{scanner_.offset(), "got a list of " + key + " after a list of " +
                                               list.found_as + ", expected only one of them"};
        }
        current_list_ = list.found_as = key;
        scanner_.seek(read_list(file_, scanner_.offset(), list.fields, options_, list.table));
    }

    const File& file_;
    const Options& options_;
    std::vector<List>& lists_;
    Scanner scanner_{file_, 0};
    std::string current_list_;
};

}  // namespace

void read_document(const File& file, const Options& options, std::vector<List>& lists) {
    DocumentReader reader(file, options, lists);
    try {
        reader.read();
    } catch (const Fault& fault) {
        const std::string record =
            fault.record ? reader.current_list() + "[" + std::to_string(*fault.record) + "], " : "";
        throw InputError(record + file.location(fault.offset) + ": " + fault.what());
    }
}

}  // namespace boxeval::json
