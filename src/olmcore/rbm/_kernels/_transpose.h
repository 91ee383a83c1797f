/* Transposes of a matrix of floats, whose rows are whole vectors and come in multiples of eight. */
#ifndef OLM_TRANSPOSE_H
#define OLM_TRANSPOSE_H

#include "shorts.h"

#ifdef OLM_X86
/* Each 16 bytes of `parts` belong to a row, four rows below the last. */
OLM_INLINE void store_parts(char *to, __attribute__((unused)) size_t stride, vf parts) {
    _mm_store_ps((float *)to, (__m128){parts[0], parts[1], parts[2], parts[3]});
#if OLM_BYTES == 32
    _mm_store_ps((float *)(to + 4 * stride), _mm256_extractf128_ps(parts, 1));
#elif OLM_BYTES == 64
    _mm_store_ps((float *)(to + 4 * stride), _mm512_extractf32x4_ps(parts, 1));
    _mm_store_ps((float *)(to + 8 * stride), _mm512_extractf32x4_ps(parts, 2));
    _mm_store_ps((float *)(to + 12 * stride), _mm512_extractf32x4_ps(parts, 3));
#endif
}

/* to[j][i] = from[i][j] for four vectors of 32-bit cells. */
OLM_INLINE void store_columns(char *to, size_t stride, const vf *from) {
    const vf a = OLM_X86(shuffle_ps)(from[0], from[1], 0x44), b = OLM_X86(shuffle_ps)(from[2], from[3], 0x44);
    const vf c = OLM_X86(shuffle_ps)(from[0], from[1], 0xee), d = OLM_X86(shuffle_ps)(from[2], from[3], 0xee);
    store_parts(to, stride, OLM_X86(shuffle_ps)(a, b, 0x88));
    store_parts(to + stride, stride, OLM_X86(shuffle_ps)(a, b, 0xdd));
    store_parts(to + 2 * stride, stride, OLM_X86(shuffle_ps)(c, d, 0x88));
    store_parts(to + 3 * stride, stride, OLM_X86(shuffle_ps)(c, d, 0xdd));
}
#else
OLM_INLINE void store_columns(char *to, size_t stride, const vf *from) {
    for (int j = 0; j < VF_LANES; j++)
        for (int i = 0; i < 4; i++) memcpy(to + j * stride + 4 * i, (const char *)(from + i) + 4 * j, 4);
}
#endif

/* Takes the first `width` vectors of rows that are `stride` vectors apart. */
OLM_INLINE void transpose(void *restrict to, const vf *restrict from, size_t rows, size_t width, size_t stride) {
    for (size_t i = 0; i < rows; i += 4)
        for (size_t k = 0; k < width; k++) {
            const vf *top = from + i * stride + k, cells[4] = {top[0], top[stride], top[2 * stride], top[3 * stride]};
            store_columns((char *)to + 4 * (k * VF_LANES * rows + i), 4 * rows, cells);
        }
}

/* A square of 64 x 64 bits, by swapping the off-diagonal quarters of ever smaller squares. */
OLM_INLINE void transpose_bits(uint64_t *words) {
    OLM_UNROLL for (int level = 0; level < 6; level++) {
        const int half = 32 >> level;
        const uint64_t low = UINT64_MAX / ((1ULL << half) + 1);
        for (int first = 0; first < 64; first += 2 * half)
            for (int i = first; i < first + half; i++) {
                const uint64_t differing = (words[i] >> half ^ words[i + half]) & low;
                words[i] ^= differing << half, words[i + half] ^= differing;
            }
    }
}

/* The transpose times `scale`, a power of two, rounded to 16 bits. Two rows go into one of 32-bit cells. */
static void transpose_rounded(void *restrict to, const vf *restrict from, size_t rows, size_t width, float scale) {
    const float rounder = LOW_BITS_ROUNDER / scale;
    /* Backwards, since the last rows are the likeliest to be in the cache. */
    for (size_t i = rows - 8; i < rows; i -= 8)
        for (size_t k = 0; k < width; k++) {
            vf cells[4];
#pragma GCC unroll 4
            for (int pair = 0; pair < 4; pair++) {
                const vf *top = from + (i + 2 * pair) * width + k;
                const vu low = (vu)(top[0] + rounder), high = (vu)(top[width] + rounder);
#if defined(OLM_X86) && OLM_BYTES == 32
                cells[pair] = (vf)_mm256_blend_epi16((__m256i)low, _mm256_bslli_epi128((__m256i)high, 2), 0xaa);
#else
                cells[pair] = (vf)((low & 0xffff) | high << 16);
#endif
            }
            store_columns((char *)to + 2 * (k * VF_LANES * rows + i), 2 * rows, cells);
        }
}

#endif
