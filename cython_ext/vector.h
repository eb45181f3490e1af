/* The vector primitives that every kernel is written in, for NEON, AVX2, SSE2 and plain C.
 *
 * A `vec` is LANES unsigned bytes and a `wide` is the same LANES as 16-bit numbers. Each primitive gives
 * the same answer, lane by lane, on every instruction set. vector.pxd says what each one does.
 */
#pragma once
#include <stdint.h>
#include <string.h>

#define PRIMITIVE static inline __attribute__((always_inline))

#if defined(PIDETECT_NEON)
#include <arm_neon.h>
enum { LANES = 16, HALVES = 2, BITS_PER_LANE = 4 };
typedef uint8x16_t vec;
typedef uint16x8_t half;
#elif defined(PIDETECT_AVX2)
#include <immintrin.h>
enum { LANES = 32, HALVES = 2, BITS_PER_LANE = 1 };
#define X86(name, ...) _mm256_##name(__VA_ARGS__)
typedef __m256i raw;
typedef __m256 floats;
#elif defined(PIDETECT_SSE2)
#include <emmintrin.h>
enum { LANES = 16, HALVES = 2, BITS_PER_LANE = 1 };
#define X86(name, ...) _mm_##name(__VA_ARGS__)
typedef __m128i raw;
typedef __m128 floats;
#else
enum { LANES = 1, HALVES = 1, BITS_PER_LANE = 1 };
typedef uint8_t vec;
typedef uint16_t half;
#endif

#ifdef X86
typedef uint8_t vec __attribute__((vector_size(LANES)));
typedef uint16_t half __attribute__((vector_size(LANES)));
#endif

typedef struct { half part[HALVES]; } wide;
typedef struct { vec first, second; } pair;
typedef struct { vec first, second, third; } triple;

/* What the compiler's own vector operators do well everywhere. */

#if defined(PIDETECT_NEON) || defined(X86)
#define ALL_BITS_IF(comparison) (comparison)
#else
#define ALL_BITS_IF(comparison) (-(comparison))
#endif

#define EACH_HALF(value) \
    wide out; \
    for (int i = 0; i < HALVES; i++) out.part[i] = (half)(value); \
    return out

PRIMITIVE vec v_load(const uint8_t *from) { vec a; memcpy(&a, from, LANES); return a; }
PRIMITIVE void v_store(uint8_t *to, vec a) { memcpy(to, &a, LANES); }
PRIMITIVE vec v_all(uint8_t value) { return (vec){0} + value; }
PRIMITIVE vec v_and(vec a, vec b) { return a & b; }
PRIMITIVE vec v_or(vec a, vec b) { return a | b; }
PRIMITIVE vec v_xor(vec a, vec b) { return a ^ b; }
PRIMITIVE vec v_and_not(vec a, vec b) { return a & ~b; }
PRIMITIVE vec v_add(vec a, vec b) { return a + b; }
PRIMITIVE vec v_sub(vec a, vec b) { return a - b; }
PRIMITIVE vec v_shift_right(vec a, int bits) { return a >> bits; }
PRIMITIVE vec v_equal(vec a, vec b) { return (vec)ALL_BITS_IF(a == b); }
PRIMITIVE vec v_at_least(vec a, vec b) { return (vec)ALL_BITS_IF(a >= b); }
PRIMITIVE vec v_select(vec where, vec a, vec b) { return b ^ ((a ^ b) & where); }

PRIMITIVE wide w_load(const uint16_t *from) {
    EACH_HALF(({ half h; memcpy(&h, from + i * LANES / HALVES, sizeof h); h; }));
}
PRIMITIVE void w_store(uint16_t *to, wide a) {
    for (int i = 0; i < HALVES; i++) { half h = a.part[i]; memcpy(to + i * LANES / HALVES, &h, sizeof h); }
}
PRIMITIVE wide w_gather(const uint16_t *from, const int32_t *starts, intptr_t bytes) {
    EACH_HALF(({ half h; memcpy(&h, (const char *)(from + starts[i]) + bytes, sizeof h); h; }));
}
PRIMITIVE void w_scatter(uint16_t *to, const int32_t *starts, wide a) {
    for (int i = 0; i < HALVES; i++) { half h = a.part[i]; memcpy(to + starts[i], &h, sizeof h); }
}
PRIMITIVE wide w_all(uint16_t value) { EACH_HALF((half){0} + value); }
PRIMITIVE wide w_add(wide a, wide b) { EACH_HALF(a.part[i] + b.part[i]); }
PRIMITIVE wide w_sub(wide a, wide b) { EACH_HALF(a.part[i] - b.part[i]); }
PRIMITIVE wide w_and(wide a, wide b) { EACH_HALF(a.part[i] & b.part[i]); }
PRIMITIVE wide w_greater(wide a, wide b) { EACH_HALF(ALL_BITS_IF(a.part[i] > b.part[i])); }
PRIMITIVE wide w_product(wide a, wide b) { EACH_HALF(a.part[i] * b.part[i]); }
PRIMITIVE wide w_times(wide a, uint16_t factor) { EACH_HALF(a.part[i] * factor); }
PRIMITIVE wide w_shift_right(wide a, int bits) { EACH_HALF(a.part[i] >> bits); }

#if defined(PIDETECT_NEON)

PRIMITIVE vec v_min(vec a, vec b) { return vminq_u8(a, b); }
PRIMITIVE vec v_max(vec a, vec b) { return vmaxq_u8(a, b); }
PRIMITIVE vec v_add_sat(vec a, vec b) { return vqaddq_u8(a, b); }
PRIMITIVE vec v_sub_sat(vec a, vec b) { return vqsubq_u8(a, b); }
PRIMITIVE vec v_distance(vec a, vec b) { return vabdq_u8(a, b); }
PRIMITIVE vec v_average(vec a, vec b) { return vrhaddq_u8(a, b); }
PRIMITIVE int v_any(vec a) {
#ifdef __aarch64__
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpmaxq_u8(a, a)), 0) != 0;
#else
    return vget_lane_u64(vreinterpret_u64_u8(vorr_u8(vget_low_u8(a), vget_high_u8(a))), 0) != 0;
#endif
}
PRIMITIVE uint64_t v_lanes(vec where) {
    uint8x8_t nibbles = vshrn_n_u16(vreinterpretq_u16_u8(where), 4);
    return vget_lane_u64(vreinterpret_u64_u8(nibbles), 0) & 0x1111111111111111u;
}
PRIMITIVE uint32_t v_sum(vec a) {
    uint64x2_t sums = vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(a)));
    return vgetq_lane_u64(sums, 0) + vgetq_lane_u64(sums, 1);
}
PRIMITIVE triple v_load_triples(const uint8_t *from) {
    uint8x16x3_t t = vld3q_u8(from);
    return (triple){t.val[0], t.val[1], t.val[2]};
}
PRIMITIVE pair v_zip(vec a, vec b) { uint8x16x2_t z = vzipq_u8(a, b); return (pair){z.val[0], z.val[1]}; }
PRIMITIVE pair v_unzip(vec a, vec b) { uint8x16x2_t z = vuzpq_u8(a, b); return (pair){z.val[0], z.val[1]}; }
PRIMITIVE wide v_widen(vec a) { return (wide){{vmovl_u8(vget_low_u8(a)), vmovl_u8(vget_high_u8(a))}}; }
PRIMITIVE wide v_times(vec a, uint8_t factor) {
    uint8x8_t f = vdup_n_u8(factor);
    return (wide){{vmull_u8(vget_low_u8(a), f), vmull_u8(vget_high_u8(a), f)}};
}
PRIMITIVE wide weigh_bytes(triple t, uint8_t a, uint8_t b, uint8_t c) {
    return w_add(w_add(v_times(t.first, a), v_times(t.second, b)), v_times(t.third, c));
}
PRIMITIVE vec v_weigh_triples(const uint8_t *from, int a, int b, int c) {
    /* The weights' high and low bytes are summed apart, which is exact and stays within 16 bits. */
    triple t = v_load_triples(from);
    wide sum = w_add(weigh_bytes(t, a >> 8, b >> 8, c >> 8), w_shift_right(weigh_bytes(t, a, b, c), 8));
    return vcombine_u8(vrshrn_n_u16(sum.part[0], 7), vrshrn_n_u16(sum.part[1], 7));
}
PRIMITIVE vec w_narrow(wide a) { return vcombine_u8(vqmovn_u16(a.part[0]), vqmovn_u16(a.part[1])); }
PRIMITIVE wide w_sub_sat(wide a, wide b) { EACH_HALF(vqsubq_u16(a.part[i], b.part[i])); }
PRIMITIVE wide w_fraction(wide a, uint16_t of_32768) {
    EACH_HALF(vqdmulhq_n_s16((int16x8_t)a.part[i], of_32768));
}

#elif defined(X86)

#define X86_PAIR(name, a, b) X86(name, (raw)(a), (raw)(b))

PRIMITIVE vec v_min(vec a, vec b) { return (vec)X86_PAIR(min_epu8, a, b); }
PRIMITIVE vec v_max(vec a, vec b) { return (vec)X86_PAIR(max_epu8, a, b); }
PRIMITIVE vec v_add_sat(vec a, vec b) { return (vec)X86_PAIR(adds_epu8, a, b); }
PRIMITIVE vec v_sub_sat(vec a, vec b) { return (vec)X86_PAIR(subs_epu8, a, b); }
PRIMITIVE vec v_distance(vec a, vec b) { return v_sub_sat(a, b) | v_sub_sat(b, a); }
PRIMITIVE vec v_average(vec a, vec b) { return (vec)X86_PAIR(avg_epu8, a, b); }
PRIMITIVE uint64_t v_lanes(vec where) { return (uint32_t)X86(movemask_epi8, (raw)where); }
PRIMITIVE int v_any(vec a) { return v_lanes(v_add_sat(a, v_all(127))) != 0; }
PRIMITIVE uint32_t v_sum(vec a) {
    raw sums = X86_PAIR(sad_epu8, a, v_all(0));
    uint32_t total = 0;
    for (int i = 0; i < LANES / 8; i++) total += sums[i];
    return total;
}

/* AVX2 zips and packs each 128 bits apart, so its middle quarters change places on the way. */
#ifdef PIDETECT_AVX2
#define IN_ORDER(a) _mm256_permute4x64_epi64((raw)(a), 0xD8)
#define LOAD_SIXTEENS(from) _mm256_loadu2_m128i((const __m128i *)((from) + 48), (const __m128i *)(from))
#else
#define IN_ORDER(a) (a)
#define LOAD_SIXTEENS(from) v_load(from)
#endif

PRIMITIVE triple v_load_triples(const uint8_t *from) {
    raw a = (raw)LOAD_SIXTEENS(from), b = (raw)LOAD_SIXTEENS(from + 16), c = (raw)LOAD_SIXTEENS(from + 32);
    /* Four perfect shuffles of 48 bytes bring every third byte together. */
    for (int round = 0; round < 4; round++) {
        raw first = X86(unpacklo_epi8, a, X86(unpackhi_epi64, b, b));
        raw second = X86(unpacklo_epi8, X86(unpackhi_epi64, a, a), c);
        c = X86(unpacklo_epi8, b, X86(unpackhi_epi64, c, c));
        a = first, b = second;
    }
    return (triple){(vec)a, (vec)b, (vec)c};
}
/* Triples n, n + 4, n + 8 and n + 12, weighed, in 32 bits each. They are read from `skip` bytes early. */
PRIMITIVE raw weigh_every_fourth(const uint8_t *from, int n, int skip, int a, int b, int c) {
    typedef uint32_t quads __attribute__((vector_size(LANES)));
    const uint8_t *start = from + 3 * n - skip;
    half bytes = (half)X86(shuffle_ps, (floats)LOAD_SIXTEENS(start), (floats)LOAD_SIXTEENS(start + 24), 0xCC);
    raw outer = X86_PAIR(madd_epi16, skip ? bytes >> 8 : bytes & 255, X86(set1_epi32, a | c << 16));
    raw middle = X86_PAIR(madd_epi16, skip ? bytes & 255 : bytes >> 8, X86(set1_epi32, b << 16 * skip));
    return (raw)(((quads)outer + (quads)middle + 16384) >> 15 << 8 * n);
}
PRIMITIVE vec v_weigh_triples(const uint8_t *from, int a, int b, int c) {
    return (vec)(weigh_every_fourth(from, 0, 0, a, b, c) | weigh_every_fourth(from, 1, 0, a, b, c) |
                 weigh_every_fourth(from, 2, 0, a, b, c) | weigh_every_fourth(from, 3, 1, a, b, c));
}
PRIMITIVE pair v_zip(vec a, vec b) {
    raw left = (raw)IN_ORDER(a), right = (raw)IN_ORDER(b);
    return (pair){(vec)X86(unpacklo_epi8, left, right), (vec)X86(unpackhi_epi8, left, right)};
}
PRIMITIVE wide v_widen(vec a) { pair z = v_zip(a, v_all(0)); return (wide){{(half)z.first, (half)z.second}}; }
PRIMITIVE wide v_times(vec a, uint8_t factor) { return w_times(v_widen(a), factor); }
PRIMITIVE vec w_narrow(wide a) { return (vec)IN_ORDER(X86_PAIR(packus_epi16, a.part[0], a.part[1])); }
PRIMITIVE pair v_unzip(vec a, vec b) {
    wide even = {{(half)a & 255, (half)b & 255}}, odd = {{(half)a >> 8, (half)b >> 8}};
    return (pair){w_narrow(even), w_narrow(odd)};
}
PRIMITIVE wide w_sub_sat(wide a, wide b) { EACH_HALF(X86_PAIR(subs_epu16, a.part[i], b.part[i])); }
PRIMITIVE wide w_fraction(wide a, uint16_t of_32768) {
    EACH_HALF(X86(mulhi_epu16, (raw)a.part[i], X86(set1_epi16, 2 * of_32768)));
}

#else

PRIMITIVE vec v_min(vec a, vec b) { return a < b ? a : b; }
PRIMITIVE vec v_max(vec a, vec b) { return a > b ? a : b; }
PRIMITIVE vec v_add_sat(vec a, vec b) { return a + b > 255 ? 255 : a + b; }
PRIMITIVE vec v_sub_sat(vec a, vec b) { return v_max(a, b) - b; }
PRIMITIVE vec v_distance(vec a, vec b) { return __builtin_abs(a - b); }
PRIMITIVE vec v_average(vec a, vec b) { return (a + b + 1) >> 1; }
PRIMITIVE int v_any(vec a) { return a != 0; }
PRIMITIVE uint64_t v_lanes(vec where) { return where & 1; }
PRIMITIVE uint32_t v_sum(vec a) { return a; }
PRIMITIVE triple v_load_triples(const uint8_t *from) { return (triple){from[0], from[1], from[2]}; }
PRIMITIVE vec v_weigh_triples(const uint8_t *from, int a, int b, int c) {
    return (from[0] * a + from[1] * b + from[2] * c + 16384) >> 15;
}
PRIMITIVE pair v_zip(vec a, vec b) { return (pair){a, b}; }
PRIMITIVE pair v_unzip(vec a, vec b) { return (pair){a, b}; }
PRIMITIVE wide v_widen(vec a) { EACH_HALF(a); }
PRIMITIVE wide v_times(vec a, uint8_t factor) { EACH_HALF(a * factor); }
PRIMITIVE vec w_narrow(wide a) { return a.part[0] > 255 ? 255 : a.part[0]; }
PRIMITIVE wide w_sub_sat(wide a, wide b) { EACH_HALF(a.part[i] > b.part[i] ? a.part[i] - b.part[i] : 0); }
PRIMITIVE wide w_fraction(wide a, uint16_t of_32768) { EACH_HALF(a.part[i] * of_32768 >> 15); }

#endif

/* Running sums of products of bytes, which wrap at 16 bits. NEON keeps each byte's own sum until the end. */
#ifdef PIDETECT_NEON
#ifndef __aarch64__
#define vmlal_high_s8(total, a, b) vmlal_s8(total, vget_high_s8(a), vget_high_s8(b))
#define vpaddq_s16(a, b) ({ int16x8x2_t z = vuzpq_s16(a, b); z.val[0] + z.val[1]; })
#endif
typedef struct { int16x8_t part[2 * HALVES]; } sums;
PRIMITIVE sums s_add_products(sums total, wide pairs, uint32_t weights) {
    int8x16_t w = vreinterpretq_s8_u32(vdupq_n_u32(weights));
    for (int i = 0; i < HALVES; i++) {
        int8x16_t a = vreinterpretq_s8_u16(pairs.part[i]);
        total.part[2 * i] = vmlal_s8(total.part[2 * i], vget_low_s8(a), vget_low_s8(w));
        total.part[2 * i + 1] = vmlal_high_s8(total.part[2 * i + 1], a, w);
    }
    return total;
}
PRIMITIVE wide s_total(sums total) { EACH_HALF(vpaddq_s16(total.part[2 * i], total.part[2 * i + 1])); }
#else
typedef wide sums;
#ifdef PIDETECT_AVX2
#define PRODUCTS(pairs, weights) (half)X86_PAIR(maddubs_epi16, pairs, X86(set1_epi32, weights))
#else
#define PRODUCTS(pairs, weights) \
    (pairs & 255) * (uint16_t)(int8_t)weights + (pairs >> 8) * (uint16_t)(int8_t)(weights >> 8)
#endif
PRIMITIVE sums s_add_products(sums total, wide pairs, uint32_t weights) {
    EACH_HALF(total.part[i] + PRODUCTS(pairs.part[i], weights));
}
PRIMITIVE wide s_total(sums total) { return total; }
#endif

PRIMITIVE sums s_zero(void) { return (sums){0}; }
PRIMITIVE wide w_min(wide a, wide b) { return w_sub(a, w_sub_sat(a, b)); }
PRIMITIVE wide w_max(wide a, wide b) { return w_add(b, w_sub_sat(a, b)); }
/* The empty asm stops GCC from dropping a function that does nothing but prefetch. */
PRIMITIVE void prefetch(const void *address) { __builtin_prefetch(address); __asm__ volatile(""); }
PRIMITIVE int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
PRIMITIVE int first_lane(uint64_t lanes) { return (unsigned)lowest_bit(lanes) / BITS_PER_LANE; }
