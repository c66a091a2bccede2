#include "support/platform.hpp"

#include <algorithm>
#include <cerrno>
#include <thread>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif
#ifdef BOXEVAL_X86
#include <cpuid.h>
#endif

namespace boxeval::platform {

std::size_t read_at(FileHandle file, std::size_t offset, std::size_t count, char* target,
                    std::error_code& error) {
    count = std::min(count, std::size_t{1} << 30);  // Windows and macOS take only 32-bit counts.
#ifdef _WIN32
    OVERLAPPED position{};
    position.Offset = DWORD(offset), position.OffsetHigh = DWORD(offset >> 32);
    DWORD got = 0;
    if (!ReadFile(reinterpret_cast<HANDLE>(file), target, DWORD(count), &got, &position) &&
        GetLastError() != ERROR_HANDLE_EOF)
        error.assign(int(GetLastError()), std::system_category());
    return got;
#else
    ssize_t got = 0;
    do {
        got = pread(int(file), target, count, off_t(offset));
    } while (got < 0 && errno == EINTR);
    if (got < 0) error.assign(errno, std::generic_category());
    return std::max<ssize_t>(got, 0);
#endif
}

void advise_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    madvise(block, bytes, MADV_HUGEPAGE);
#endif
}

int allowed_cpus() {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

// `__builtin_cpu_supports` needs a runtime library that clang-cl does not link.
Vectors widest_vectors() {
#ifdef BOXEVAL_X86
    const auto has = [](unsigned found, unsigned wanted) { return (found & wanted) == wanted; };
    unsigned a = 0, features = 0, c = 0, d = 0, saved_registers = 0;
    if (!__get_cpuid(1, &a, &features, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX) ||
        !__get_cpuid_count(7, 0, &a, &features, &c, &d))
        return Vectors::baseline;
    asm volatile("xgetbv" : "=a"(saved_registers), "=d"(d) : "c"(0));
    constexpr unsigned ymm = 0x06, zmm = 0xE6;
    if (has(saved_registers, ymm) && has(features, bit_AVX2 | bit_BMI | bit_BMI2)) {
        constexpr unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW;
        return has(saved_registers, zmm) && has(features, avx512) ? Vectors::avx512 : Vectors::avx2;
    }
#endif
    return Vectors::baseline;
}

}  // namespace boxeval::platform
