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


cdef inline uint16_t* list_differences(
    const uint16_t* edges, const uint16_t* others, uint16_t* columns
) noexcept nogil:
    """Lists the columns that are foreground in just one of two rows, and returns the end of that list."""
    cdef uint16_t x, start = 0
    cdef bint differs = False
    while edges[0] != NO_EDGE or others[0] != NO_EDGE:
        if others[0] < edges[0]:
            edges, others = others, edges
        for x in range(start, edges[0] if differs else 0):
            columns[0] = x
            columns += 1
        start, differs = edges[0], not differs
        edges += 1
    return columns


cdef Py_ssize_t list_edges(
    MaskRows mask, uint16_t* row, uint16_t* before, uint16_t* columns, int32_t* row_ends
) noexcept nogil:
    """Lists, row by row, the columns of the pixels that differ from the one before them in COCO's order."""
    cdef Py_ssize_t count = 0, i = 0, y
    # Before a pixel of the top row comes the bottom one of the column to its left.
    mask.find_edges(mask.height - 1, before)
    while before[i] != NO_EDGE:
        before[i] = min(before[i] + 1, mask.width)
        i += 1
    for y in range(mask.height):
        mask.find_edges(y, row)
        row_ends[y] = count = list_differences(row, before, columns + count) - columns
        row, before = before, row
    return count


cdef void sort_edges(
    MaskRows mask, const uint16_t* columns, const int32_t* row_ends, int32_t* places, int32_t* positions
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


def encode_runs(confidence, cell, height, width):
    """The `counts` of the mask that `enlarge` would make, as `pycocotools.mask.encode` gives them."""
    cdef MaskRows mask = MaskRows(confidence, cell, height, width)
    cdef Memory memory = mask.memory
    row, before = mask.new_edges(), mask.new_edges()
    cdef uint16_t* columns = <uint16_t*>memory.unset(mask.width * mask.height * sizeof(uint16_t))
    cdef int32_t* row_ends = <int32_t*>memory.unset(mask.height * sizeof(int32_t))
    cdef int32_t* places = <int32_t*>memory.zeroed((mask.width + 1) * sizeof(int32_t))
    cdef Py_ssize_t edges
    with nogil:
        edges = list_edges(mask, row, before, columns, row_ends)
    cdef int32_t* run_ends = <int32_t*>memory.unset((edges + 1) * sizeof(int32_t))
    cdef char* text = <char*>memory.unset((edges + 1) * LONGEST_NUMBER)
    cdef char* end
    with nogil:
        sort_edges(mask, columns, row_ends, places, run_ends)
        run_ends[edges] = mask.width * mask.height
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
