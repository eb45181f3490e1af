/* Which builds of the kernels this CPU can run, the fastest first. */
#pragma once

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
