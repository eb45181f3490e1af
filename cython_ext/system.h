/* What the kernels ask of the machine that they run on. */
#pragma once
#include <sys/mman.h>

static void ask_for_huge_pages(void *start, size_t size) {
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#endif
}

/* The builds that this CPU can run, the fastest first. */
#if defined(__x86_64__)
static const char *runnable_builds(void) {
    return __builtin_cpu_supports("avx2") ? "avx2 sse2 plain" : "sse2 plain";
}
#elif defined(__aarch64__)
static const char *runnable_builds(void) { return "neon plain"; }
#elif defined(__arm__)
#include <sys/auxv.h>
static const char *runnable_builds(void) {
    return getauxval(AT_HWCAP) & HWCAP_ARM_NEON ? "neon plain" : "plain";
}
#else
static const char *runnable_builds(void) { return "plain"; }
#endif
