/* Transposes of a matrix of floats, whose rows are whole vectors and come in multiples of VH_LANES. */
#ifndef OLM_TRANSPOSE_H
#define OLM_TRANSPOSE_H

#include "shorts.h"

#ifdef OLM_X86
/* Transposes the square of 16-byte parts that VF_LANES / 4 vectors make, which lie four apart. */
OLM_INLINE void transpose_parts(__attribute__((unused)) vf *x) {
#if OLM_BYTES == 32
    const vf low = _mm256_permute2f128_ps(x[0], x[4], 0x20);
    x[4] = _mm256_permute2f128_ps(x[0], x[4], 0x31), x[0] = low;
#elif OLM_BYTES == 64
    const vf a = _mm512_shuffle_f32x4(x[0], x[4], 0x44), b = _mm512_shuffle_f32x4(x[8], x[12], 0x44);
    const vf c = _mm512_shuffle_f32x4(x[0], x[4], 0xee), d = _mm512_shuffle_f32x4(x[8], x[12], 0xee);
    x[0] = _mm512_shuffle_f32x4(a, b, 0x88), x[4] = _mm512_shuffle_f32x4(a, b, 0xdd);
    x[8] = _mm512_shuffle_f32x4(c, d, 0x88), x[12] = _mm512_shuffle_f32x4(c, d, 0xdd);
#endif
}

/* Each 16 bytes come from a row, four rows below the last. */
OLM_INLINE vf load_parts(const float *from, __attribute__((unused)) size_t stride) {
#if OLM_BYTES == 16
    return _mm_load_ps(from);
#elif OLM_BYTES == 32
    return _mm256_loadu2_m128(from + 4 * stride, from);
#else
    vf parts = _mm512_broadcast_f32x4(_mm_load_ps(from));
    OLM_UNROLL
    for (int i = 1; i < 4; i++)
        parts = _mm512_mask_broadcast_f32x4(parts, 15 << 4 * i, _mm_load_ps(from + 4 * i * stride));
    return parts;
#endif
}

/* Transposes each square of 4 x 4 cells that lies across four vectors. */
OLM_INLINE void transpose_fours(vf *to, const vf *from) {
    const vf a = OLM_X86(shuffle_ps)(from[0], from[1], 0x44), b = OLM_X86(shuffle_ps)(from[2], from[3], 0x44);
    const vf c = OLM_X86(shuffle_ps)(from[0], from[1], 0xee), d = OLM_X86(shuffle_ps)(from[2], from[3], 0xee);
    to[0] = OLM_X86(shuffle_ps)(a, b, 0x88), to[1] = OLM_X86(shuffle_ps)(a, b, 0xdd);
    to[2] = OLM_X86(shuffle_ps)(c, d, 0x88), to[3] = OLM_X86(shuffle_ps)(c, d, 0xdd);
}
#endif

/* to[j][i] = from[i][j], for a square of 32-bit cells. */
OLM_INLINE void transpose_square(vf *to, const vf *from) {
#ifdef OLM_X86
    OLM_UNROLL
    for (int i = 0; i < VF_LANES; i += 4) transpose_fours(to + i, from + i);
    OLM_UNROLL
    for (int i = 0; i < 4; i++) transpose_parts(to + i);
#else
    for (int j = 0; j < VF_LANES; j++)
        for (int i = 0; i < VF_LANES; i++) memcpy((float *)(to + j) + i, (const float *)(from + i) + j, 4);
#endif
}

/* Four columns, as vectors, from rows that are `stride` floats apart. */
OLM_INLINE void load_columns(vf *to, const float *from, size_t stride) {
#ifdef OLM_X86
    vf parts[4];
    OLM_UNROLL
    for (int i = 0; i < 4; i++) parts[i] = load_parts(from + i * stride, stride);
    transpose_fours(to, parts);
#else
    for (int j = 0; j < 4; j++)
        for (int i = 0; i < VF_LANES; i++) to[j][i] = from[i * stride + j];
#endif
}

/* A square of 64 x 64 bits, by swapping the off-diagonal quarters of ever smaller squares. */
OLM_INLINE void transpose_bits(uint64_t *words) {
    OLM_UNROLL
    for (int level = 0; level < 6; level++) {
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
static void transpose_rounded(void *restrict to, const vf *restrict from, size_t rows, size_t width, size_t stride,
                              float scale) {
    const float rounder = LOW_BITS_ROUNDER / scale;
    /* Backwards, since the last rows are the likeliest to be in the cache. */
    for (size_t i = rows - VH_LANES; i < rows; i -= VH_LANES)
        for (size_t k = 0; k < width; k++) {
            vf cells[VF_LANES], columns[VF_LANES];
            OLM_UNROLL
            for (int pair = 0; pair < VF_LANES; pair++) {
                const vf *top = from + (i + 2 * pair) * stride + k;
                cells[pair] = (vf)pack_rounded(top[0] + rounder, top[stride] + rounder);
            }
            transpose_square(columns, cells);
            OLM_UNROLL
            for (int j = 0; j < VF_LANES; j++) *(vh *)((uint16_t *)to + (k * VF_LANES + j) * rows + i) = (vh)columns[j];
        }
}

#endif
