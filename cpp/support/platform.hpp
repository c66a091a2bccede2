// Everything that the standard library does not offer. No other file asks which system this is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <system_error>

namespace boxeval::platform {

// A file descriptor, or on Windows a HANDLE.
using FileHandle = std::intptr_t;

// Reads up to `count` bytes and returns how many. Several threads may read one file at once.
std::size_t read_at(FileHandle file, std::size_t offset, std::size_t count, char* target,
                    std::error_code& error);

// Asks for huge pages, where the system gives them only on request.
void advise_huge_pages(void* block, std::size_t bytes);

// How many CPUs this process may run on.
int allowed_cpus();

// The widest vectors that both the CPU and the system support.
enum class Vectors : std::uint8_t { baseline, avx2, avx512 };
Vectors widest_vectors();

}  // namespace boxeval::platform
