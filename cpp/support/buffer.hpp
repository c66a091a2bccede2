// Aligned buffers whose elements start uninitialized.
#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace boxeval {

// Allocates cache-line aligned memory. Large allocations ask for huge pages, which makes the first
// access much cheaper.
void* allocate_block(std::size_t bytes);
void free_block(void* block, std::size_t bytes);

template <class T>
struct UninitializedAllocator {
    using value_type = T;

    UninitializedAllocator() = default;
    template <class U>
    explicit UninitializedAllocator(const UninitializedAllocator<U>&) {}

    T* allocate(std::size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
    void deallocate(T* block, std::size_t count) { free_block(block, count * sizeof(T)); }

    template <class U>
    void construct(U* location) {
        ::new (location) U;
    }
    bool operator==(const UninitializedAllocator&) const = default;
};

// A vector whose `resize` does not zero the new elements.
template <class T>
using Buffer = std::vector<T, UninitializedAllocator<T>>;

// Grows scratch space but never shrinks it, so a worker stops allocating after its largest frame.
template <class T>
T* at_least(Buffer<T>& scratch, std::size_t count) {
    if (scratch.size() < count) scratch.resize(count);
    return scratch.data();
}

}  // namespace boxeval
