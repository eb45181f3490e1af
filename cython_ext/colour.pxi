# Conversions between BGR, grey and full-range YUV.

cdef enum:
    # BT.601's weights in 32768ths, as OpenCV rounds them.
    BLUE_WEIGHT = 3735
    GREEN_WEIGHT = 19235
    RED_WEIGHT = 9798
    # From full-range YUV, in 64ths.
    YUV_BITS = 6
    BLUE_PER_U = 113
    GREEN_PER_U = 22
    GREEN_PER_V = 46
    RED_PER_V = 90
    NEUTRAL = 128


cdef struct Picture:
    # Grey in `first`, BGR in `first`, or YUV420 in all three.
    Plane first, u, v
    bint is_bgr, is_yuv


cdef Picture picture_of(tuple planes, Py_ssize_t width, Py_ssize_t height) except *:
    """Points into `packed` planes, for as long as the caller holds them."""
    cdef Picture picture
    picture.is_yuv = len(planes) == 3
    picture.is_bgr = not picture.is_yuv and planes[0].ndim == 3
    picture.first = sized_plane_of(planes[0], width, height, 3 if picture.is_bgr else 1)
    picture.u = picture.v = picture.first
    if picture.is_yuv:
        picture.u = plane_of(planes[1])
        picture.v = sized_plane_of(planes[2], picture.u.width, picture.u.height)
        if picture.u.width < width // 2 or picture.u.height < height // 2:
            raise ValueError("the u and v planes must be half the size of y")
    return picture


def packed_planes(planes):
    """The planes, copied only where the bytes of a row do not lie side by side."""
    return tuple([packed(plane) for plane in planes])


cdef inline const uint8_t* whole_triples(
    const uint8_t* source, Py_ssize_t count, uint8_t* spare
) noexcept nogil:
    """The source if it has a vector's worth of triples, else a copy in `spare` that is filled out with 0."""
    if count >= LANES:
        return source
    memset(spare, 0, 3 * LANES)
    return <uint8_t*>memcpy(spare, source, 3 * count)


cdef inline vec grey_of(const uint8_t* bgr) noexcept nogil:
    return v_weigh_triples(bgr, BLUE_WEIGHT, GREEN_WEIGHT, RED_WEIGHT)


cdef void bgr_to_grey(Plane bgr, Plane grey) noexcept nogil:
    cdef uint8_t[3 * WIDEST_VECTOR] spare
    cdef Py_ssize_t x, y, left = bgr.width % LANES
    cdef const uint8_t* source
    cdef uint8_t* target
    for y in range(bgr.height):
        source, target = row_of(bgr, y), row_of(grey, y)
        for x in range(bgr.width // LANES):
            v_store(target, grey_of(source))
            source, target = source + 3 * LANES, target + LANES
        if left:
            store_some(target, grey_of(whole_triples(source, left, spare)), left)


cdef inline vec difference_in_range(wide plus, wide minus) noexcept nogil:
    return w_narrow(w_shift_right(w_sub_sat(plus, minus), YUV_BITS))


cdef inline triple bgr_of(vec y, vec u, vec v) noexcept nogil:
    cdef wide luma = w_add(v_times(y, 1 << YUV_BITS), w_all(1 << (YUV_BITS - 1)))
    return triple(
        difference_in_range(w_add(luma, v_times(u, BLUE_PER_U)), w_all(NEUTRAL * BLUE_PER_U)),
        difference_in_range(
            w_add(luma, w_all(NEUTRAL * (GREEN_PER_U + GREEN_PER_V))),
            w_add(v_times(u, GREEN_PER_U), v_times(v, GREEN_PER_V)),
        ),
        difference_in_range(w_add(luma, v_times(v, RED_PER_V)), w_all(NEUTRAL * RED_PER_V)),
    )


cdef void double_row(Plane half, Py_ssize_t y, uint8_t* target, Py_ssize_t width) noexcept nogil:
    """Row y of the plane at twice its size. The target needs two vectors to spare."""
    cdef const uint8_t* source = row_of(half, min(y // 2, half.height - 1))
    cdef Py_ssize_t x = 0, count = min(half.width, (width + 1) // 2)
    cdef vec samples
    cdef pair doubled
    while x < count:
        samples = load_some(source + x, count - x)
        doubled = v_zip(samples, samples)
        v_store(target + 2 * x, doubled.first)
        v_store(target + 2 * x + LANES, doubled.second)
        x += LANES
    target[width - 1] = source[count - 1]


cdef void split_row(Picture picture, Py_ssize_t y, Plane channels) noexcept nogil:
    """Writes row y as one row of grey, or as a row each of blue, green and red, with two vectors to spare."""
    cdef const uint8_t* source = row_of(picture.first, y)
    cdef uint8_t* blue = channels.data
    cdef uint8_t* green = row_of(channels, 1)
    cdef uint8_t* red = row_of(channels, 2)
    cdef Py_ssize_t x = 0, width = picture.first.width
    cdef uint8_t[3 * WIDEST_VECTOR] spare
    cdef triple bgr
    if picture.is_yuv:
        double_row(picture.u, y, blue, width)
        double_row(picture.v, y, red, width)
    elif not picture.is_bgr:
        memcpy(channels.data, source, width)
        return
    while x < width:
        if picture.is_bgr:
            bgr = v_load_triples(whole_triples(source + 3 * x, width - x, spare))
        else:
            bgr = bgr_of(load_some(source + x, width - x), v_load(blue + x), v_load(red + x))
        v_store(blue + x, bgr.first)
        v_store(green + x, bgr.second)
        v_store(red + x, bgr.third)
        x += LANES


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
