# COCO's compressed run-length strings.
#
# The counts alternate between clear and set pixels, down each column in turn. From the fourth on, each is
# stored as its difference from the one two before, in characters of five bits, the lowest first.
# Both directions read and write the mask along its rows, which is the fast way through memory.

cdef enum:
    DIGIT_BITS = 5
    DIGIT_MASK = 0x1F
    SIGN_BIT = 0x10
    MORE_BIT = 0x20
    FIRST_CHARACTER = 48
    LONGEST_NUMBER = 6  # characters; enough for the largest mask
    PLAIN_COUNTS = 3


cdef Py_ssize_t list_edges(Plane mask, uint16_t* columns, int32_t* row_ends) noexcept nogil:
    """Lists, row by row, the columns of the pixels that differ from the one before them in COCO's order."""
    cdef const uint8_t* top = mask.data
    cdef const uint8_t* bottom = row_of(mask, mask.height - 1)
    cdef Py_ssize_t count = top[0] != 0, y, i
    columns[0] = 0
    cdef Py_ssize_t wrapped = list_changes(top + 1, bottom, mask.width - 1, columns + count)
    for i in range(count, count + wrapped):
        columns[i] += 1
    count += wrapped
    row_ends[0] = count
    for y in range(1, mask.height):
        count += list_changes(row_of(mask, y), row_of(mask, y - 1), mask.width, columns + count)
        row_ends[y] = count
    return count


cdef void sort_edges(
    Plane mask, const uint16_t* columns, const int32_t* row_ends, int32_t* places, int32_t* positions
) noexcept nogil:
    """A counting sort into positions in COCO's order. `places` is width + 1 zeros."""
    cdef Py_ssize_t i, x, y
    for i in range(row_ends[mask.height - 1]):
        places[columns[i] + 1] += 1
    for x in range(mask.width):
        places[x + 1] += places[x]
    i = 0
    for y in range(mask.height):
        while i < row_ends[y]:
            x = columns[i]
            positions[places[x]] = x * mask.height + y
            places[x] += 1
            i += 1


cdef inline char* write_number(char* text, int32_t number) noexcept nogil:
    while not -SIGN_BIT <= number < SIGN_BIT:
        text[0] = FIRST_CHARACTER + (number & DIGIT_MASK | MORE_BIT)
        text += 1
        number >>= DIGIT_BITS
    text[0] = FIRST_CHARACTER + (number & DIGIT_MASK)
    return text + 1


cdef char* write_counts(char* text, const int32_t* run_ends, Py_ssize_t runs) noexcept nogil:
    cdef int32_t start = 0, count, last = 0, before_last = 0
    cdef Py_ssize_t i
    for i in range(runs):
        count = run_ends[i] - start
        text = write_number(text, count if i < PLAIN_COUNTS else count - before_last)
        start, before_last, last = run_ends[i], last, count
    return text


def encode_runs(mask):
    """The `counts` of a mask, as `pycocotools.mask.encode` gives them. Any value but 0 is set."""
    mask = packed(mask)
    cdef Plane plane = plane_of(mask)
    cdef Memory memory = Memory()
    cdef uint16_t* columns = <uint16_t*>memory.unset(plane.width * plane.height * sizeof(uint16_t))
    cdef int32_t* row_ends = <int32_t*>memory.unset(plane.height * sizeof(int32_t))
    cdef int32_t* places = <int32_t*>memory.zeroed((plane.width + 1) * sizeof(int32_t))
    cdef Py_ssize_t edges
    with nogil:
        edges = list_edges(plane, columns, row_ends)
    cdef int32_t* run_ends = <int32_t*>memory.unset((edges + 1) * sizeof(int32_t))
    cdef char* text = <char*>memory.unset((edges + 1) * LONGEST_NUMBER)
    cdef char* end
    with nogil:
        sort_edges(plane, columns, row_ends, places, run_ends)
        run_ends[edges] = plane.width * plane.height
        end = write_counts(text, run_ends, edges + 1)
    return text[:end - text]


cdef inline const uint8_t* read_number(
    const uint8_t* text, const uint8_t* end, int32_t* number
) noexcept nogil:
    """Returns the place after the number, or NULL if there is no number."""
    cdef int32_t value = 0
    cdef uint8_t digit
    cdef int i
    for i in range(min(end - text, <Py_ssize_t>LONGEST_NUMBER)):
        digit = text[i] - FIRST_CHARACTER
        if digit > (MORE_BIT | DIGIT_MASK):
            break
        value |= (digit & DIGIT_MASK) << (i * DIGIT_BITS)
        if not digit & MORE_BIT:
            number[0] = value - ((digit & SIGN_BIT) << (i * DIGIT_BITS + 1))
            return text + i + 1
    return NULL


cdef bint mark_edges(const uint8_t* text, const uint8_t* end, Plane mask) noexcept nogil:
    """Marks where each column changes, counting from clear at its top. False if the text is malformed."""
    cdef int32_t count, last = 0, before_last = 0, left = mask.width * mask.height
    cdef Py_ssize_t i = 0, x = 0, y = 0
    while text < end:
        text = read_number(text, end, &count)
        if text == NULL:
            return False
        if i >= PLAIN_COUNTS:
            count += before_last
        if not 0 <= count <= left:
            return False
        y += count
        while y >= mask.height:
            x, y = x + 1, y - mask.height
            if i & 1 and x < mask.width:
                mask.data[x] = 255
        if x < mask.width:
            row_of(mask, y)[x] ^= 255
        i, left, before_last, last = i + 1, left - count, last, count
    return left == 0


cdef void fill_down(Plane mask) noexcept nogil:
    cdef Py_ssize_t x, y
    cdef uint8_t* row
    for y in range(1, mask.height):
        row = row_of(mask, y)
        for x in range(mask.width):
            row[x] ^= row[x - mask.stride]


def decode_runs(bytes counts not None, height, width):
    """The mask, of 0 and 255, that `counts` describes. Raises ValueError unless it fills the size exactly."""
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"each side of a mask must be 1 to {MAX_SIDE} pixels")
    mask = np.zeros((height, width), np.uint8)
    cdef Plane plane = plane_of(mask)
    cdef const uint8_t* text = counts
    cdef const uint8_t* end = text + len(counts)
    cdef bint sound
    with nogil:
        sound = mark_edges(text, end, plane)
        if sound:
            fill_down(plane)
    if not sound:
        raise ValueError(f"the counts do not describe a mask of {width}x{height}")
    return mask
