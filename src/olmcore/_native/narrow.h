/* Include this first, in a kernel that vectors of 64 bytes would slow: one with short rows, which are then
 * much padded, or with many comparisons or conversions. It keeps AVX-512's other instructions and registers. */
#if OLM_BYTES > 32
#undef OLM_BYTES
#define OLM_BYTES 32
#endif
