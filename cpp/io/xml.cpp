#include "io/xml.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <random>

#include "io/folder.hpp"
#include "support/parallel.hpp"

namespace boxeval {
namespace {

using namespace std::string_view_literals;

// Entities can only be declared in a DOCTYPE, so without one there is nothing to expand.
bool has_doctype(std::string_view document) {
    constexpr auto plain = "!DOCTYPE"sv;
    constexpr auto utf16 = "!\0D\0O\0C\0T\0Y\0P\0E"sv;
    return document.find(plain) != std::string_view::npos ||
           document.find(utf16) != std::string_view::npos;
}

// Most names differ in their first letter, which saves the call.
bool is_named(const std::string& wanted, const char* name) {
    return wanted[0] == name[0] && std::strcmp(wanted.c_str(), name) == 0;
}

const char* value_of(const std::string& name, const char** attributes) {
    for (; *attributes; attributes += 2)
        if (is_named(name, *attributes)) return attributes[1];
    return "";
}

}  // namespace

XmlCollector::XmlCollector(const Expat& expat, const std::vector<std::string>& paths)
    : found(paths.size()), expat_(expat), salt_(std::random_device{}() | 1U) {
    for (int column = 0; column < static_cast<int>(paths.size()); ++column) {
        const std::string& path = paths[column];
        const std::size_t at = std::min(path.find('@'), path.size());
        int node = 0;
        for (std::size_t begin = 0; begin < at;) {
            const std::size_t end = std::min(path.find('/', begin), at);
            const std::string name = path.substr(begin, end - begin);
            if (child_of(node, name.c_str()) == none) {
                nodes_[node].children.push_back(static_cast<int>(nodes_.size()));
                nodes_.push_back({name});
            }
            node = child_of(node, name.c_str());
            begin = end + 1;
        }
        if (at == path.size())
            nodes_[node].text_column = column;
        else
            nodes_[node].attributes.push_back({path.substr(at + 1), column});
    }
}

int XmlCollector::child_of(int parent, const char* name) const {
    for (const int child : nodes_[parent].children)
        if (is_named(nodes_[child].name, name)) return child;
    return none;
}

// An exception must not pass through Expat, which is C.
template <class Step>
void XmlCollector::guarded(void* self, Step step) noexcept {
    auto& collector = *static_cast<XmlCollector*>(self);
    if (collector.failure_) return;
    try {
        step(collector);
    } catch (...) {
        collector.failure_ = std::current_exception();
    }
}

void XmlCollector::start(const char* name, const char** attributes) {
    if (open_.size() > deepest_xml)
        throw FileError("is nested deeper than the limit of " + std::to_string(deepest_xml));
    const int node = open_.back() == none ? none : child_of(open_.back(), name);
    open_.push_back(node);
    if (node == none) return;
    ++place_;
    for (const Attribute& wanted : nodes_[node].attributes)
        found[wanted.column].add(place_, value_of(wanted.name, attributes));
    if (nodes_[node].text_column == none) return;
    text_.clear();
    // Set only here, so that the indentation everywhere else costs no calls.
    expat_.set_text_handler(parser_, [](void* self, const char* text, int length) {
        guarded(self, [&](XmlCollector& collector) { collector.text_.append(text, length); });
    });
}

void XmlCollector::end() {
    const int node = open_.back();
    open_.pop_back();
    if (node == none || nodes_[node].text_column == none) return;
    found[nodes_[node].text_column].add(place_, text_);
    expat_.set_text_handler(parser_, nullptr);
}

void XmlCollector::add_document(std::string_view document, std::int64_t file) {
    if (has_doctype(document))
        throw FileError("has a DOCTYPE, which is refused so that no entity is expanded; remove it");
    const std::unique_ptr<Expat::Parser, void (*)(Expat::Parser*)> parser(
        expat_.create(nullptr, nullptr, nullptr), expat_.free);
    if (!parser) throw std::bad_alloc();
    parser_ = parser.get();
    open_.assign(1, 0);
    place_ = file << place_bits;
    // Left alone, Expat asks the system for a new salt for each document.
    if (expat_.set_hash_salt) expat_.set_hash_salt(parser_, salt_);
    expat_.set_user_data(parser_, this);
    expat_.set_element_handlers(
        parser_,
        [](void* self, const char* name, const char** attributes) {
            guarded(self, [&](XmlCollector& collector) { collector.start(name, attributes); });
        },
        [](void* self, const char*) {
            guarded(self, [](XmlCollector& collector) { collector.end(); });
        });

    constexpr std::size_t step = std::size_t{4} << 20;
    while (true) {
        const std::string_view part = document.substr(0, step);
        document.remove_prefix(part.size());
        const int ok =
            expat_.parse(parser_, part.data(), static_cast<int>(part.size()), document.empty());
        if (failure_) std::rethrow_exception(failure_);
        if (!ok)
            throw FileError("is not valid XML at line " +
                            std::to_string(expat_.error_line(parser_)) + ": " +
                            expat_.error_string(expat_.error_code(parser_)) +
                            "; is it cut short, or not saved as UTF-8?");
        if (document.empty()) return;
        checkpoint();
    }
}

}  // namespace boxeval
