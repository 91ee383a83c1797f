/* One kernel source, one copy for each CPU path.
 *
 * In the kernel's header:  OLM_DECLARE_KERNEL(name, job_type)
 * In its _kernel.c:        void OLM_KERNEL(name)(job_type *job) { ... }
 * From Cython:             name(path, &job), where path is cpu.path_index()
 */
#ifndef OLM_DISPATCH_H
#define OLM_DISPATCH_H

/* The order of PATHS in cpu.py. */
enum { OLM_BASELINE, OLM_AVX2, OLM_AVX512, OLM_WIDE };

#define OLM_JOIN_(name, path) name##_##path
#define OLM_JOIN(name, path) OLM_JOIN_(name, path)
#define OLM_KERNEL(name) OLM_JOIN(name, OLM_PATH)

#ifdef OLM_HAS_X86_PATHS
#define OLM_X86_CASES(name) \
    case OLM_AVX2: name##_avx2(job); break; \
    case OLM_AVX512: name##_avx512(job); break;
#else
#define OLM_X86_CASES(name)
#endif

#ifdef OLM_HAS_WIDE_PATH
#define OLM_WIDE_CASE(name) \
    case OLM_WIDE: name##_wide(job); break;
#else
#define OLM_WIDE_CASE(name)
#endif

#define OLM_DECLARE_KERNEL(name, job_type) \
    void name##_baseline(job_type *job); \
    void name##_avx2(job_type *job); \
    void name##_avx512(job_type *job); \
    void name##_wide(job_type *job); \
    static inline void name(int path, job_type *job) { \
        switch (path) { \
            OLM_X86_CASES(name) \
            OLM_WIDE_CASE(name) \
        default: name##_baseline(job); \
        } \
    }

/* Whether this build has the path, and this processor can run it. */
static inline int olm_path_available(int path) {
#ifdef OLM_HAS_X86_PATHS
    int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
               __builtin_cpu_supports("bmi2");
    if (path == OLM_AVX2) return avx2;
    if (path == OLM_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
#ifdef OLM_HAS_WIDE_PATH
    if (path == OLM_WIDE) return 1;
#endif
    return path == OLM_BASELINE;
}

/* Whether 64-byte vectors go as fast as narrower ones. Zen 5 is the first AMD with this instruction. */
static inline int olm_has_full_width(void) {
#if defined(OLM_HAS_X86_PATHS) && (__GNUC__ >= 10 || __clang_major__ >= 10)
    return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect");
#else
    return 0;
#endif
}

#endif
