// Collects the text and attributes at given paths of XML documents.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "io/expat.hpp"
#include "io/strings.hpp"

namespace boxeval {

constexpr std::size_t deepest_xml = 64;

class XmlCollector {
  public:
    // "a/b" asks for the text of each b in the root a, and "a/b@c" for its attribute c, which is
    // empty where absent. So "a/b@" gives only the places of the elements.
    XmlCollector(const Expat& expat, const std::vector<std::string>& paths);

    void add_document(std::string_view document, std::int64_t file);

    // One for each path. Elements are numbered in the order in which they start.
    std::vector<PlacedStrings> found;

  private:
    static constexpr int none = -1;

    struct Attribute {
        std::string name;
        int column;
    };
    struct Node {
        std::string name;
        std::vector<int> children{};
        std::vector<Attribute> attributes{};
        int text_column = none;
    };

    int child_of(int parent, const char* name) const;
    void start(const char* name, const char** attributes);
    void end();

    template <class Step>
    static void guarded(void* self, Step step) noexcept;

    const Expat& expat_;
    unsigned long salt_;
    Expat::Parser* parser_ = nullptr;
    std::vector<Node> nodes_{Node{}};
    std::vector<int> open_;  // The node of each open element; `none` off the paths.
    std::int64_t place_ = 0;
    std::string text_;
    std::exception_ptr failure_;
};

}  // namespace boxeval
