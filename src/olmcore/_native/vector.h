/* Vectors of OLM_BYTES bytes, the width of the CPU path being compiled, and arithmetic on them.
 *
 * The kernels cut their work into these pieces. Each kernel sets its own sizes.
 *
 *   lane    one number of a vector
 *   strip   a few vectors of one row, whose running sums or products stay in registers
 *   tile    a few states or rows of data that go through each stage together
 *   bunch   10 chains and as many rows of data, whose update of the weights is made at once
 *   span    256 units in a row, so that a unit's number within its span fits a byte
 *   panel   a part of a matrix, laid out to stay in the cache while many states pass through it
 *
 * Only in imax/_kernels/_transport.h is a panel something else: an interval of a quadrature. */
#ifndef OLM_VECTOR_H
#define OLM_VECTOR_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__) && OLM_BYTES == 64
#define OLM_X86(name) _mm512_##name
#elif defined(__AVX2__) && OLM_BYTES == 32
#define OLM_X86(name) _mm256_##name
#elif defined(__SSE2__) && OLM_BYTES == 16
#define OLM_X86(name) _mm_##name
#endif
#ifdef OLM_X86
#include <immintrin.h>
#endif

#define OLM_INLINE static inline __attribute__((always_inline))

/* Before a loop whose count is a constant once inlined. Given a number, clang would unroll by that
 * number before it inlines, and then keep the loop's vectors in memory. */
#ifdef __clang__
#define OLM_UNROLL
#else
#define OLM_UNROLL _Pragma("GCC unroll 32")
#endif

/* Lanes of 32 bits and of 64 bits. */
#define VF_LANES (OLM_BYTES / 4)
#define VD_LANES (OLM_BYTES / 8)

typedef float vf __attribute__((vector_size(OLM_BYTES)));
typedef int32_t vi __attribute__((vector_size(OLM_BYTES)));
typedef uint32_t vu __attribute__((vector_size(OLM_BYTES)));
typedef double vd __attribute__((vector_size(OLM_BYTES)));
typedef int64_t vl __attribute__((vector_size(OLM_BYTES)));
typedef uint64_t vul __attribute__((vector_size(OLM_BYTES)));

/* For each type: load and store at any alignment, splat, select by a comparison's mask, and sum. */
#define OLM_BASICS(type, scalar, mask_type) \
    typedef scalar type##_unaligned __attribute__((vector_size(OLM_BYTES), aligned(1))); \
    OLM_INLINE type type##_load(const scalar *from) { return *(const type##_unaligned *)from; } \
    OLM_INLINE void type##_store(scalar *to, type x) { *(type##_unaligned *)to = x; } \
    OLM_INLINE type type##_splat(scalar x) { return x - (type){0}; } \
    OLM_INLINE type type##_select(mask_type mask, type yes, type no) { \
        return (type)((mask & (mask_type)yes) | (~mask & (mask_type)no)); \
    } \
    OLM_INLINE scalar type##_sum(type x) { \
        scalar total = 0; \
        for (size_t lane = 0; lane < OLM_BYTES / sizeof(scalar); lane++) total += x[lane]; \
        return total; \
    }

OLM_BASICS(vf, float, vi)
OLM_BASICS(vi, int32_t, vi)
OLM_BASICS(vd, double, vl)
OLM_BASICS(vul, uint64_t, vl)

#ifdef OLM_X86
OLM_INLINE vf vf_min(vf a, vf b) { return OLM_X86(min_ps)(a, b); }
OLM_INLINE vf vf_max(vf a, vf b) { return OLM_X86(max_ps)(a, b); }
OLM_INLINE vd vd_min(vd a, vd b) { return OLM_X86(min_pd)(a, b); }
OLM_INLINE vd vd_max(vd a, vd b) { return OLM_X86(max_pd)(a, b); }
#else
OLM_INLINE vf vf_min(vf a, vf b) { return vf_select(a < b, a, b); }
OLM_INLINE vf vf_max(vf a, vf b) { return vf_select(a > b, a, b); }
OLM_INLINE vd vd_min(vd a, vd b) { return vd_select(a < b, a, b); }
OLM_INLINE vd vd_max(vd a, vd b) { return vd_select(a > b, a, b); }
#endif

/* x[k] = value for k < count <= MOST_WAYS. A long formula that goes step by step through several vectors keeps
 * the processor busy while each step waits for the last. */
#define WAYS 3
#define MOST_WAYS 4
#define ABREAST(count, x, value) \
    OLM_UNROLL \
    for (int k = 0; k < (count); k++) x[k] = value;

/* Bit k is set where a[k] < b[k]. */
OLM_INLINE uint32_t vf_less_bits(vf a, vf b) {
#if defined(OLM_X86) && OLM_BYTES == 64
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif defined(OLM_X86)
    return (uint32_t)OLM_X86(movemask_ps)((vf)(a < b));
#else
    uint32_t bits = 0;
    for (int lane = 0; lane < VF_LANES; lane++) bits |= (uint32_t)(a[lane] < b[lane]) << lane;
    return bits;
#endif
}

/* 2^t for |t| < 125, with a relative error below 1e-6. */
OLM_INLINE vf vf_exp2_bounded(vf t) {
    /* Adding 1.5 * 2^23 rounds to an integer, and leaves it in the lowest bits. */
    const float rounder = 12582912.0f;
    vf shifted = t + rounder;
    vf f = t - (shifted - rounder);
    /* 2^f interpolated at the Chebyshev nodes of [-1/2, 1/2]. */
    vf p = 0.00133908634f * f + 0.00967603192f;
    p = p * f + 0.0555035711f;
    p = p * f + 0.240221075f;
    p = p * f + 0.693147188f;
    p = p * f + 1.00000008f;
    return (vf)((vu)p + ((vu)shifted << 23));
}

/* e^x with x clamped to [-80, 80]; the relative error is below 1e-6 + 1e-7 |x|. */
OLM_INLINE vf vf_exp(vf x) {
    return vf_exp2_bounded(vf_min(vf_max(x, vf_splat(-80.0f)), vf_splat(80.0f)) * 1.44269504f);
}

OLM_INLINE vf vf_sigmoid(vf x) { return 1.0f / (1.0f + vf_exp(-x)); }

/* ln 2 in two parts; the first has few enough bits for its integer multiples to be exact. */
#define OLM_LN2_HIGH 0x1.62e42fp-1
#define OLM_LN2_LOW 0x1.df473de6af279p-26

/* Replaces each x in [-708, 709] by e^x, to a few units in the last place, and any other by nonsense. */
OLM_INLINE void vd_exp_bounded_abreast(const int count, vd *x) {
    const double rounder = 0x1.8p52;
    vd shifted[MOST_WAYS], r2[MOST_WAYS], even[MOST_WAYS], odd[MOST_WAYS];
    ABREAST(count, shifted, x[k] * 1.4426950408889634 + rounder)
    ABREAST(count, even, shifted[k] - rounder)
    ABREAST(count, x, (x[k] - even[k] * OLM_LN2_HIGH) - even[k] * OLM_LN2_LOW)
    /* Taylor's series to x^12, its even and odd terms side by side to halve the latency. */
    ABREAST(count, r2, x[k] * x[k])
    ABREAST(count, even, r2[k] * (1.0 / 479001600) + 1.0 / 3628800)
    ABREAST(count, odd, r2[k] * (1.0 / 39916800) + 1.0 / 362880)
    ABREAST(count, even, even[k] * r2[k] + 1.0 / 40320)
    ABREAST(count, odd, odd[k] * r2[k] + 1.0 / 5040)
    ABREAST(count, even, even[k] * r2[k] + 1.0 / 720)
    ABREAST(count, odd, odd[k] * r2[k] + 1.0 / 120)
    ABREAST(count, even, even[k] * r2[k] + 1.0 / 24)
    ABREAST(count, odd, odd[k] * r2[k] + 1.0 / 6)
    ABREAST(count, even, even[k] * r2[k] + 0.5 + odd[k] * x[k])
    ABREAST(count, x, 1.0 + (x[k] + r2[k] * even[k]))
    ABREAST(count, x, (vd)((vul)x[k] + ((vul)shifted[k] << 52)))
}

/* e^x with x clamped to [-708, 709]. */
OLM_INLINE vd vd_exp(vd x) {
    x = vd_min(vd_max(x, vd_splat(-708.0)), vd_splat(709.0));
    vd_exp_bounded_abreast(1, &x);
    return x;
}

/* Replaces each x by ln(x / centre), if that ratio lies between sqrt(1/2) and sqrt 2. */
OLM_INLINE void vd_log_ratio_abreast(const int count, vd *x, double centre) {
    vd s2[MOST_WAYS], s4[MOST_WAYS], first[MOST_WAYS], second[MOST_WAYS];
    /* The logarithm is 2 artanh s, to s^19. */
    ABREAST(count, x, (x[k] - centre) / (x[k] + centre))
    ABREAST(count, s2, x[k] * x[k])
    ABREAST(count, s4, s2[k] * s2[k])
    ABREAST(count, first, s4[k] * (2.0 / 19) + 2.0 / 15)
    ABREAST(count, second, s4[k] * (2.0 / 17) + 2.0 / 13)
    ABREAST(count, first, first[k] * s4[k] + 2.0 / 11)
    ABREAST(count, second, second[k] * s4[k] + 2.0 / 9)
    ABREAST(count, first, first[k] * s4[k] + 2.0 / 7)
    ABREAST(count, second, second[k] * s4[k] + 2.0 / 5)
    ABREAST(count, first, first[k] * s4[k] + 2.0 / 3)
    ABREAST(count, first, first[k] + second[k] * s2[k])
    ABREAST(count, first, 2.0 + s2[k] * first[k])
    ABREAST(count, x, x[k] * first[k])
}

/* ln x for a positive and normal x, to a few units in the last place. */
OLM_INLINE vd vd_log(vd x) {
    /* x = 2^n m, with m in [sqrt(1/2), sqrt 2). */
    const uint64_t root_half = 0x3fe6a09e667f3bcdULL, one = 0x3ff0000000000000ULL;
    const vul bits = (vul)x + (one - root_half);
    const vd n = (vd)((bits >> 52) | 0x4330000000000000ULL) - (0x1p52 + 1023);
    vd m = (vd)((bits & 0x000fffffffffffffULL) + root_half);
    vd_log_ratio_abreast(1, &m, 1.0);
    return n * OLM_LN2_HIGH + (n * OLM_LN2_LOW + m);
}

#endif
