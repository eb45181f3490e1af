# Conversions between BGR, grey and full-range YUV.

cdef enum:
    # BT.601's weights in 32768ths, as OpenCV rounds them.
    BLUE_WEIGHT = 3735
    GREEN_WEIGHT = 19235
    RED_WEIGHT = 9798


cdef inline triple load_some_triples(const uint8_t* source, Py_ssize_t count) noexcept nogil:
    cdef uint8_t[3 * WIDEST_VECTOR] spare
    if count >= LANES:
        return v_load_triples(source)
    memset(spare, 0, sizeof(spare))
    memcpy(spare, source, 3 * count)
    return v_load_triples(spare)


cdef inline wide weighted(triple bgr, uint8_t blue, uint8_t green, uint8_t red) noexcept nogil:
    return w_add(w_add(v_times(bgr.first, blue), v_times(bgr.second, green)), v_times(bgr.third, red))


cdef inline vec grey_of(triple bgr) noexcept nogil:
    # The weights' high and low bytes are summed apart, which is exact and stays within 16 bits.
    cdef wide high = weighted(bgr, BLUE_WEIGHT >> 8, GREEN_WEIGHT >> 8, RED_WEIGHT >> 8)
    cdef wide low = weighted(bgr, BLUE_WEIGHT & 255, GREEN_WEIGHT & 255, RED_WEIGHT & 255)
    return w_narrow(w_shift_right(w_add(w_add(high, w_shift_right(low, 8)), w_all(64)), 7))


cdef void bgr_to_grey(Plane bgr, Plane grey) noexcept nogil:
    cdef Py_ssize_t x, y
    cdef const uint8_t* source
    cdef uint8_t* target
    for y in range(bgr.height):
        source, target = row_of(bgr, y), row_of(grey, y)
        x = 0
        while x + LANES <= bgr.width:
            v_store(target + x, grey_of(v_load_triples(source + 3 * x)))
            x += LANES
        if x < bgr.width:
            store_some(target + x, grey_of(load_some_triples(source + 3 * x, bgr.width - x)), bgr.width - x)


def to_grey(picture):
    """A BGR picture's brightness, as `cv2.cvtColor` gives it. A grey picture is returned as it is."""
    if picture.ndim == 2:
        return picture
    picture = packed(picture)
    cdef Plane bgr = plane_of(picture, 3)
    grey = np.empty((bgr.height, bgr.width), np.uint8)
    cdef Plane target = plane_of(grey)
    with nogil:
        bgr_to_grey(bgr, target)
    return grey
