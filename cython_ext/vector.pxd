# The primitives of vector.h. A `where` is a vec whose lanes are each 0 or 255.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "vector.h" nogil:
    enum:
        LANES  # 1, 16 or 32
        HALVES  # the parts of a wide that `w_gather` reads from separate places: 1 or 2

    ctypedef struct vec:  # LANES unsigned bytes
        void* _opaque

    ctypedef struct wide:  # LANES unsigned 16-bit numbers
        pass

    ctypedef struct sums:  # LANES running sums, which wrap at 16 bits
        pass

    ctypedef struct pair:
        vec first, second

    ctypedef struct triple:
        vec first, second, third

    vec v_load(const uint8_t* source)  # at any alignment
    triple v_load_triples(const uint8_t* source)  # 3 * LANES bytes, dealt out in turn
    vec v_weigh_triples(const uint8_t* source, int a, int b, int c)  # the weights sum to 32768; rounds
    void v_store(uint8_t* target, vec a)
    vec v_all(uint8_t value)
    pair v_zip(vec a, vec b)  # a0 b0 a1 b1 ...
    pair v_unzip(vec a, vec b)  # the even bytes of the two, and the odd ones

    vec v_and(vec a, vec b)
    vec v_or(vec a, vec b)
    vec v_xor(vec a, vec b)
    vec v_and_not(vec a, vec b)  # a & ~b
    vec v_shift_right(vec a, int bits)

    vec v_add(vec a, vec b)  # wraps
    vec v_sub(vec a, vec b)  # wraps
    vec v_add_sat(vec a, vec b)  # stops at 255
    vec v_sub_sat(vec a, vec b)  # stops at 0
    vec v_distance(vec a, vec b)  # |a - b|
    vec v_average(vec a, vec b)  # rounds up
    vec v_min(vec a, vec b)
    vec v_max(vec a, vec b)

    vec v_equal(vec a, vec b)  # gives a `where`
    vec v_at_least(vec a, vec b)  # gives a `where`
    vec v_select(vec where, vec a, vec b)

    bint v_any(vec a)  # whether any lane is not 0
    uint32_t v_sum(vec a)
    uint64_t v_lanes(vec where)  # one bit for each lane that is set; `lanes &= lanes - 1` drops the first
    int first_lane(uint64_t lanes)
    int lowest_bit(uint64_t bits)

    wide v_widen(vec a)
    wide v_times(vec a, uint8_t factor)
    vec w_narrow(wide a)  # stops at 255; a must be below 32768

    wide w_load(const uint16_t* source)
    void w_store(uint16_t* target, wide a)
    # Each half from so many bytes past its own start.
    wide w_gather(const uint16_t* source, const int32_t* starts, Py_ssize_t bytes)
    void w_scatter(uint16_t* target, const int32_t* starts, wide a)
    wide w_all(uint16_t value)
    wide w_add(wide a, wide b)  # wraps
    wide w_sub(wide a, wide b)  # wraps
    wide w_sub_sat(wide a, wide b)  # stops at 0
    wide w_min(wide a, wide b)
    wide w_max(wide a, wide b)
    wide w_and(wide a, wide b)
    wide w_greater(wide a, wide b)  # 65535 or 0
    wide w_product(wide a, wide b)  # wraps
    wide w_times(wide a, uint16_t factor)  # wraps
    wide w_fraction(wide a, uint16_t of_32768)  # rounds down; both must be below 32768
    wide w_shift_right(wide a, int bits)

    sums s_zero()
    # Adds each lane's two bytes, which are below 128, times two signed bytes. `weights` holds those twice.
    sums s_add_products(sums total, wide pairs, uint32_t weights)
    wide s_total(sums total)

    void prefetch(const void* address)
