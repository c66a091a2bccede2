#include "support/buffer.hpp"

#include "support/platform.hpp"

namespace boxeval {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;

std::align_val_t alignment(std::size_t bytes) {
    return std::align_val_t{bytes >= huge_page ? huge_page : cache_line};
}

}  // namespace

void* allocate_block(std::size_t bytes) {
    void* block = ::operator new(bytes, alignment(bytes));
    if (bytes >= huge_page) platform::advise_huge_pages(block, bytes);
    return block;
}

void free_block(void* block, std::size_t bytes) { ::operator delete(block, alignment(bytes)); }

}  // namespace boxeval
