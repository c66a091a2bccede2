// Vector types of this instruction set's width. Everything here is in that set's own namespace.
#pragma once

#include <cstring>

#ifdef BOXEVAL_X86
#include <immintrin.h>
#endif

#include "kernels/kernels.hpp"

namespace boxeval::BOXEVAL_ISA {

#if defined(__AVX512F__)
constexpr std::size_t width = 8;
#elif defined(__AVX2__)
constexpr std::size_t width = 4;
#else
constexpr std::size_t width = 2;
#endif

using Doubles = double __attribute__((vector_size(width * 8)));
using Integers = std::int64_t __attribute__((vector_size(width * 8)));

constexpr double infinity = __builtin_inf();

template <class Vector, class T>
inline Vector load_as(const T* source) {
    Vector vector;
    std::memcpy(&vector, source, sizeof vector);
    return vector;
}
inline Doubles load(const double* source) { return load_as<Doubles>(source); }
inline Integers load(const std::int64_t* source) { return load_as<Integers>(source); }

template <class T, class Vector>
inline void store(T* target, Vector vector) {
    std::memcpy(target, &vector, sizeof vector);
}

inline Doubles splat(double value) { return value - Doubles{}; }
inline Integers splat(std::int64_t value) { return value - Integers{}; }

inline Integers lane_numbers() {
    Integers numbers{};
    for (std::size_t lane = 0; lane < width; ++lane)
        numbers[lane] = static_cast<std::int64_t>(lane);
    return numbers;
}

// True in the first `count` lanes.
inline Integers first_lanes(std::size_t count) {
    return lane_numbers() < static_cast<std::int64_t>(count);
}

// `a < b ? a : b` and `a > b ? a : b`, which compilers do not reliably turn into one instruction.
#if defined(__AVX512F__)
inline Doubles min(Doubles a, Doubles b) { return _mm512_maskz_min_pd(0xff, a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm512_maskz_max_pd(0xff, a, b); }
#elif defined(__AVX2__)
inline Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
#elif defined(BOXEVAL_X86)
inline Doubles min(Doubles a, Doubles b) { return _mm_min_pd(a, b); }
inline Doubles max(Doubles a, Doubles b) { return _mm_max_pd(a, b); }
#else
inline Doubles min(Doubles a, Doubles b) { return a < b ? a : b; }
inline Doubles max(Doubles a, Doubles b) { return a > b ? a : b; }
#endif

// Combines all lanes with `pick`, and leaves the result in every lane.
template <class Vector, class Pick>
inline Vector across_lanes(Vector v, Pick pick) {
#if defined(__AVX512F__)
    v = pick(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
    v = pick(v, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
    return pick(v, __builtin_shufflevector(v, v, 1, 0, 3, 2, 5, 4, 7, 6));
#elif defined(__AVX2__)
    v = pick(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
    return pick(v, __builtin_shufflevector(v, v, 1, 0, 3, 2));
#else
    return pick(v, __builtin_shufflevector(v, v, 1, 0));
#endif
}
inline Doubles lowest(Doubles v) {
    return across_lanes(v, [](Doubles a, Doubles b) { return min(a, b); });
}
inline Doubles highest(Doubles v) {
    return across_lanes(v, [](Doubles a, Doubles b) { return max(a, b); });
}
inline std::int64_t total(Integers v) {
    return across_lanes(v, [](Integers a, Integers b) { return a + b; })[0];
}

// Returns one bit per lane, set where a >= b.
inline unsigned bits_at_least(Doubles a, Doubles b) {
#if defined(__AVX512F__)
    return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
#elif defined(__AVX2__)
    return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_GE_OQ));
#else
    return static_cast<unsigned>(a[0] >= b[0]) | static_cast<unsigned>(a[1] >= b[1]) << 1;
#endif
}

// These two touch `count` elements only, for the ends of arrays that have no padding.
inline Doubles load_first(const double* source, std::size_t count) {
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_pd((1U << count) - 1, source);
#elif defined(__AVX2__)
    return _mm256_maskload_pd(source, reinterpret_cast<__m256i>(first_lanes(count)));
#else
    return Doubles{count > 0 ? source[0] : 0, count > 1 ? source[1] : 0};
#endif
}

inline void store_first(double* target, Doubles values, std::size_t count) {
#if defined(__AVX512F__)
    _mm512_mask_storeu_pd(target, (1U << count) - 1, values);
#elif defined(__AVX2__)
    _mm256_maskstore_pd(target, reinterpret_cast<__m256i>(first_lanes(count)), values);
#else
    for (std::size_t lane = 0; lane < count; ++lane) target[lane] = values[lane];
#endif
}

// Packs the numbers `first + lane` of the lanes set in `bits`. It may write a whole vector.
inline void pack_positions(Row* target, unsigned bits, std::size_t first) {
#if defined(__AVX512F__)
    const __m256i numbers = _mm256_add_epi32(_mm256_set1_epi32(static_cast<Row>(first)),
                                             _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    store(target, _mm256_maskz_compress_epi32(bits, numbers));
#else
    for (std::size_t lane = 0; lane < width; ++lane) {
        *target = static_cast<Row>(first + lane);
        target += (bits >> lane) & 1;
    }
#endif
}

inline void pack_values(double* target, unsigned bits, Doubles values) {
#if defined(__AVX512F__)
    store(target, _mm512_maskz_compress_pd(bits, values));
#else
    for (std::size_t lane = 0; lane < width; ++lane) {
        *target = values[lane];
        target += (bits >> lane) & 1;
    }
#endif
}

// Each source file fills in its own part of the table.
void add_scans(Kernels&);
void add_overlaps(Kernels&);
void add_searches(Kernels&);

}  // namespace boxeval::BOXEVAL_ISA
