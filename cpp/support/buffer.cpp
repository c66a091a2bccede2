#include "support/buffer.hpp"

#include <sys/mman.h>

namespace boxeval {

void* allocate_block(std::size_t bytes) {
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool large = bytes >= huge_page;
    void* block = nullptr;
    if (posix_memalign(&block, large ? huge_page : cache_line, bytes) != 0) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (large) madvise(block, bytes, MADV_HUGEPAGE);
#endif
    return block;
}

}  // namespace boxeval
