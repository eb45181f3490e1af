# Pictures and keypoints as plain pointers, and the way to and from NumPy's arrays.
#
# Typed memoryviews would more than double the C that a Pi has to compile, once for each instruction set.

cdef enum:
    LARGEST_SIDE = 8192
    WIDEST_VECTOR = 32

MAX_SIDE = LARGEST_SIDE


cdef struct Plane:
    uint8_t* data
    Py_ssize_t stride  # bytes from one row to the next; may be negative
    Py_ssize_t width, height


cdef struct Point:
    int32_t x, y


cdef struct Points:
    Point* at
    Py_ssize_t count


cdef inline uint8_t* row_of(Plane plane, Py_ssize_t y) noexcept nogil:
    return plane.data + y * plane.stride


cdef inline void fetch_row(Plane plane, Py_ssize_t y) noexcept nogil:
    """Starts to bring a row into the cache, where a camera's frame never is. Any y is safe."""
    cdef Py_ssize_t line
    for line in range(plane.width // CACHE_LINE + 1):
        prefetch(row_of(plane, y) + line * CACHE_LINE)


cdef inline Py_ssize_t clamp(Py_ssize_t value, Py_ssize_t low, Py_ssize_t high) noexcept nogil:
    return min(max(value, low), high)


cdef int check_size(Py_ssize_t width, Py_ssize_t height) except -1:
    if not (0 < width <= LARGEST_SIDE and 0 < height <= LARGEST_SIDE):
        raise ValueError(f"each side must be 1 to {MAX_SIDE} pixels, not {width}x{height}")
    return 0


cdef Plane new_plane(Memory memory, Py_ssize_t width, Py_ssize_t height, Py_ssize_t margin=0) except *:
    """Zeros, with `margin` spare rows and columns all round. Whole vectors may run past a row's end."""
    cdef Py_ssize_t stride = round_up(width + 2 * margin, WIDEST_VECTOR)
    cdef uint8_t* data = <uint8_t*>memory.zeroed((height + 2 * margin) * stride)
    return Plane(data + margin * stride, stride, width, height)


cdef object packed(array):
    """The array itself if the bytes of each row lie side by side, else a copy where they do."""
    strides = array.strides
    if strides[len(strides) - 1] == 1 and (len(strides) != 3 or strides[1] == 3):
        return array
    return np.ascontiguousarray(array)


cdef Plane plane_of(array, Py_ssize_t channels=1) except *:
    """Points into a `packed` uint8 array, HxW or HxWx3, for as long as the caller holds that array."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)  # NumPy is slow to spell out a format
    try:
        if view.itemsize != 1 or view.ndim != (2 if channels == 1 else 3):
            raise ValueError(f"expected a uint8 picture with {channels} channel(s)")
        check_size(view.shape[1], view.shape[0])
        if view.shape[1] > 1 and view.strides[1] != channels:
            raise ValueError("the pixels of a row must lie side by side")
        if channels > 1 and (view.shape[2] != channels or view.strides[2] != 1):
            raise ValueError(f"expected {channels} channels, side by side")
        return Plane(<uint8_t*>view.buf, view.strides[0], view.shape[1], view.shape[0])
    finally:
        PyBuffer_Release(&view)


cdef Plane sized_plane_of(array, Py_ssize_t width, Py_ssize_t height, Py_ssize_t channels=1) except *:
    cdef Plane plane = plane_of(array, channels)
    if plane.width != width or plane.height != height:
        raise ValueError(f"expected {width}x{height} pixels, not {plane.width}x{plane.height}")
    return plane


cdef void* data_of(array) except? NULL:
    """The start of an array that the caller has just made."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* data = view.buf
    PyBuffer_Release(&view)
    return data


cdef Points points_of(array, Py_ssize_t width, Py_ssize_t height) except *:
    """Points into an Nx2 array of keypoints, all inside the frame, for as long as the caller holds it."""
    if array.dtype != np.int32 or array.shape[1:] != (2,) or not array.flags.c_contiguous:
        raise ValueError("keypoints must be a contiguous Nx2 array of int32")
    cdef Points points = Points(<Point*>data_of(array), len(array))
    cdef uint32_t right = 0, bottom = 0
    cdef Py_ssize_t i
    for i in range(points.count):
        right = max(right, <uint32_t>points.at[i].x)
        bottom = max(bottom, <uint32_t>points.at[i].y)
    if right >= <uint32_t>width or bottom >= <uint32_t>height:
        raise ValueError("a keypoint lies outside the frame")
    return points


cdef object points_array(Points points):
    array = np.empty((points.count, 2), np.int32)
    memcpy(data_of(array), points.at, points.count * sizeof(Point))
    return array


cdef inline vec load_some(const uint8_t* source, Py_ssize_t count) noexcept nogil:
    """A vector from memory that may end after `count` bytes. Lanes past the end are 0."""
    cdef uint8_t[WIDEST_VECTOR] spare
    if count >= LANES:
        return v_load(source)
    v_store(spare, v_all(0))
    memcpy(spare, source, count)
    return v_load(spare)


cdef inline void store_some(uint8_t* target, vec a, Py_ssize_t count) noexcept nogil:
    """Stores no more than `count` lanes."""
    cdef uint8_t[WIDEST_VECTOR] spare
    if count >= LANES:
        v_store(target, a)
    else:
        v_store(spare, a)
        memcpy(target, spare, count)


cdef inline void read_at(Plane mask, Points points, uint8_t* flags) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(points.count):
        flags[i] = row_of(mask, points.at[i].y)[points.at[i].x] != 0


def under_mask(mask, keypoints):
    """For each keypoint, whether the mask is set there."""
    mask = packed(mask)
    cdef Plane plane = plane_of(mask)
    cdef Points points = points_of(keypoints, plane.width, plane.height)
    flags = np.empty(points.count, np.bool_)
    read_at(plane, points, <uint8_t*>data_of(flags))
    return flags


cdef inline char* write_decimal(char* text, uint32_t number) noexcept nogil:
    cdef Py_ssize_t digits = 1 + (number > 9) + (number > 99) + (number > 999), i
    for i in range(digits):
        text[digits - 1 - i] = c"0" + number % 10
        number //= 10
    return text + digits


def keypoints_json(keypoints, chosen):
    """The keypoints whose flag in `chosen` is set, as `[[x,y],...]`, with no Python object made for each."""
    cdef Points points = points_of(keypoints, LARGEST_SIDE, LARGEST_SIDE)
    cdef bytes flags = chosen.tobytes()
    if len(flags) != points.count:
        raise ValueError("expected one flag for each keypoint")
    cdef Memory memory = Memory()
    cdef char* text = <char*>memory.unset(points.count * len(b"[8191,8191],"))
    cdef char* end = text
    cdef const char* is_chosen = flags
    cdef Py_ssize_t i
    for i in range(points.count):
        if is_chosen[i]:
            end[0] = c"["
            end = write_decimal(end + 1, points.at[i].x)
            end[0] = c","
            end = write_decimal(end + 1, points.at[i].y)
            end[0], end[1] = c"]", c","
            end += 2
    return b"[" + text[:max(end - text - 1, 0)] + b"]"
