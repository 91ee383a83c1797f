/* Vectors of 16-bit integers, which hold twice as many numbers as vectors of floats. */
#ifndef OLM_SHORTS_H
#define OLM_SHORTS_H

#include "vector.h"

#define VH_LANES (OLM_BYTES / 2)

/* Sums of vh wrap around, as they may on their way to a signed total. vs reads a lane as signed. */
typedef uint16_t vh __attribute__((vector_size(OLM_BYTES)));
typedef int16_t vs __attribute__((vector_size(OLM_BYTES)));

OLM_INLINE vh vh_splat(int x) { return (vh){0} + (uint16_t)x; }

/* Adding this to a float rounds it to a whole number, and leaves that in the lowest 16 bits. */
#define LOW_BITS_ROUNDER 12582912.0f

OLM_INLINE void store_rounded(uint16_t *to, vf x) {
    typedef uint16_t halves __attribute__((vector_size(OLM_BYTES / 2), may_alias));
    *(halves *)to = __builtin_convertvector((vu)(x + LOW_BITS_ROUNDER), halves);
}

/* The lowest 16 bits of two vectors, side by side in each 32-bit lane. */
OLM_INLINE vh pack_rounded(vf low, vf high) {
#if defined(OLM_X86) && OLM_BYTES == 32
    return (vh)_mm256_blend_epi16((__m256i)low, _mm256_bslli_epi128((__m256i)high, 2), 0xaa);
#else
    return (vh)(((vu)low & 0xffff) | (vu)high << 16);
#endif
}

OLM_INLINE vf load_shorts(const int16_t *from) {
#if defined(OLM_X86) && OLM_BYTES == 64
    /* gcc would widen the two halves apart. */
    return __builtin_convertvector((vi)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)from)), vf);
#elif defined(OLM_X86) && OLM_BYTES == 32
    return __builtin_convertvector((vi)_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)from)), vf);
#else
    typedef int16_t halves __attribute__((vector_size(OLM_BYTES / 2), may_alias));
    return __builtin_convertvector(__builtin_convertvector(*(const halves *)from, vi), vf);
#endif
}

/* The high halves of unsigned and of signed products, and the signed minimum. */
#ifdef OLM_X86
typedef long long x86_integers __attribute__((vector_size(OLM_BYTES)));
#define OLM_X86_SHORTS(name, a, b) (vh) OLM_X86(name)((x86_integers)(a), (x86_integers)(b))
OLM_INLINE vh vh_times(vh a, vh b) { return OLM_X86_SHORTS(mulhi_epu16, a, b); }
OLM_INLINE vh vh_signed_times(vh a, vh b) { return OLM_X86_SHORTS(mulhi_epi16, a, b); }
OLM_INLINE vh vh_signed_min(vh a, vh b) { return OLM_X86_SHORTS(min_epi16, a, b); }
#else
OLM_INLINE vh vh_times(vh a, vh b) {
    for (int lane = 0; lane < VH_LANES; lane++) a[lane] = (uint16_t)((uint32_t)a[lane] * b[lane] >> 16);
    return a;
}

OLM_INLINE vh vh_signed_times(vh a, vh b) {
    for (int lane = 0; lane < VH_LANES; lane++) a[lane] = (uint16_t)((int16_t)a[lane] * (int16_t)b[lane] >> 16);
    return a;
}

OLM_INLINE vh vh_signed_min(vh a, vh b) { return b ^ ((a ^ b) & (vh)((vs)a < (vs)b)); }
#endif

/* Writes VH_LANES / 8 bytes, with bit k set where lane k is negative. */
OLM_INLINE void vh_store_signs(uint8_t *to, vh x) {
    uint32_t bits = 0;
#ifdef __AVX512BW__
    bits = OLM_X86(movepi16_mask)((x86_integers)x);
#elif defined(OLM_X86) && OLM_BYTES == 32
    bits = (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1)));
#elif defined(OLM_X86)
    bits = (uint32_t)_mm_movemask_epi8(_mm_packs_epi16((__m128i)x, (__m128i)x));
#else
    for (int lane = 0; lane < VH_LANES; lane++) bits |= (uint32_t)(x[lane] >> 15) << lane;
#endif
    memcpy(to, &bits, VH_LANES / 8);
}

/* The same for two vectors, which AVX2 can do at once. */
OLM_INLINE void vh_store_two_signs(uint8_t *to_a, vh a, uint8_t *to_b, vh b) {
#if defined(OLM_X86) && OLM_BYTES == 32 && !defined(__AVX512BW__)
    const uint32_t mixed = (uint32_t)_mm256_movemask_epi8(_mm256_packs_epi16((__m256i)a, (__m256i)b));
    const uint16_t of_a = (mixed & 0xff) | (mixed >> 8 & 0xff00), of_b = (mixed >> 8 & 0xff) | (mixed >> 16 & 0xff00);
    memcpy(to_a, &of_a, 2);
    memcpy(to_b, &of_b, 2);
#else
    vh_store_signs(to_a, a);
    vh_store_signs(to_b, b);
#endif
}

#endif
