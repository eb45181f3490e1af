# Measures one track's cells by their projections on the two axes.

cdef double FRINGE = 0.11  # outer rows and columns with less than this share of the fullest are not boxed
cdef double EDGE = 0.1  # cells beyond the confident ones that a box takes in, where an object's edge fades
cdef double NOTCH_DEPTH = 0.45  # a notch is a column with less than this share of the fullest on each side
cdef double NOTCH_SIDE = 0.25  # and with at least this share of all the cells on each side


cdef struct Silhouette:
    Rect box
    int64_t cells, confidence, changed  # sums over the cells
    double notch  # the x of a deep dip between two bodies that are side by side, or 0


cdef Span trimmed(const int32_t* profile, Py_ssize_t low, Py_ssize_t high, double cell) noexcept nogil:
    """The span of a projection without its thin ends, in pixels."""
    cdef Py_ssize_t i
    cdef int32_t peak = 0
    for i in range(low, high):
        peak = max(peak, profile[i])
    high -= 1
    while profile[low] < FRINGE * peak:
        low += 1
    while profile[high] < FRINGE * peak:
        high -= 1
    cdef double edge = EDGE * (cell - 1)
    return Span(low * cell - edge, (high + 1) * cell + edge)


cdef double notch_in(const int32_t* columns, Py_ssize_t low, Py_ssize_t high, double total) noexcept nogil:
    """The middle of the deepest notch, in cells, or 0."""
    cdef int32_t[LARGEST_SIDE] right_peaks
    cdef Py_ssize_t x, flat_to = -2
    cdef int32_t peak = 0
    cdef double before = 0, depth, deepest = NOTCH_DEPTH, found = 0
    for x in range(high - 1, low - 1, -1):
        peak = right_peaks[x] = max(peak, columns[x])
    peak = 0
    for x in range(low, high):
        if min(before, total - before - columns[x]) >= NOTCH_SIDE * total:
            depth = columns[x] / <double>min(peak, right_peaks[x])
            if depth < deepest:
                deepest, found, flat_to = depth, x + 0.5, x
            elif depth == deepest and flat_to == x - 1:
                found, flat_to = found + 0.5, x
        before += columns[x]
        peak = max(peak, columns[x])
    return found


cdef Silhouette silhouette_of(
    Blobs seen, uint64_t blobs, uint64_t shared, Plane owners, uint8_t label
) noexcept nogil:
    """Of these blobs. In the `shared` ones, only the cells count that have this label in `owners`."""
    cdef int32_t[LARGEST_SIDE] columns, rows
    cdef Rect box = seen.box_of(blobs)
    cdef Silhouette found
    cdef Py_ssize_t left = lround(box.x.low / seen.cell), right = lround(box.x.high / seen.cell)
    cdef Py_ssize_t top = lround(box.y.low / seen.cell), bottom = lround(box.y.high / seen.cell), i, x
    cdef Run run
    cdef uint8_t confidence
    memset(&found, 0, sizeof(found))
    found.box = box
    memset(&columns[left], 0, (right - left) * sizeof(int32_t))
    memset(&rows[top], 0, (bottom - top) * sizeof(int32_t))
    for i in range(seen.runs.count):
        run = seen.runs.at[i]
        if not is_among(run.link, blobs):
            continue
        for x in range(run.start, run.stop):
            if not is_among(run.link, shared) or row_of(owners, run.y)[x] == label:
                confidence = row_of(seen.confidence, run.y)[x]
                columns[x] += confidence
                rows[run.y] += confidence
                found.confidence += confidence
                found.changed += seen.has_changed(x, run.y)
                found.cells += 1
    if found.cells:
        found.box.x = trimmed(columns, left, right, seen.cell)
        found.box.y = trimmed(rows, top, bottom, seen.cell)
        found.notch = notch_in(columns, left, right, found.confidence) * seen.cell
    return found
