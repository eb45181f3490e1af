# What an object looks like: a coarse template of its shape and colours, stretched over its box.
#
# The constants here and in the tracker's other files were set on PETS 2009 S2L1 (benchmarks/tracks.py).

cdef enum:
    GRID = 10  # a template's points along each side
    CLIMB_STEPS = 6  # the most moves in one search for a template's place

cdef double CHROMA_WEIGHT = 4  # a level of U or V counts as so many of Y, which light changes more
cdef double MATCH_PER_LEVEL = 0.01  # what each such level of difference takes from two colours' match
cdef double LEAST_COVER = 0.25  # a template's points that the object covers less often are passed over
cdef double BACKGROUND_FIT = -0.5  # the score of a template's point on background; on its own colour it is 1
cdef double COVERED_FIT = 0.3  # its score where a nearer object hides it
cdef double STRAY_COST = 0.7  # the score that it costs to be one side's length from the predicted place

cdef Plane NOTHING_TAKEN = Plane(NULL, 0, 0, 0)


cdef struct Texel:
    float cover  # how often the object is at this point, 0 to 1
    float y, u, v


cdef struct Appearance:
    Texel at[GRID][GRID]


cdef struct Placement:
    # The cells under a template's points.
    Py_ssize_t x[GRID]
    Py_ssize_t y[GRID]


cdef inline Placement placed(Rect box, double cell) noexcept nogil:
    cdef Placement cells
    cdef int i
    for i in range(GRID):
        cells.x[i] = <Py_ssize_t>floor((box.x.low + (i + 0.5) * length(box.x) / GRID) / cell)
        cells.y[i] = <Py_ssize_t>floor((box.y.low + (i + 0.5) * length(box.y) / GRID) / cell)
    return cells


cdef inline double colour_match(Texel* texel, Colour colour) noexcept nogil:
    """1 for the same colour, falling to 0."""
    cdef double chroma = fabs(texel.u - colour.u) + fabs(texel.v - colour.v)
    return max(1 - (fabs(texel.y - colour.y) + CHROMA_WEIGHT * chroma) * MATCH_PER_LEVEL, 0)


cdef void learn_appearance(
    Appearance* look, Blobs seen, Rect box, uint64_t blobs, double rate
) noexcept nogil:
    """Moves the template towards what these blobs show within the box."""
    cdef Placement cells = placed(box, seen.cell)
    cdef Texel* texel
    cdef Colour colour
    cdef float weight
    cdef int row, column
    for row in range(GRID):
        for column in range(GRID):
            texel = &look.at[row][column]
            texel.cover *= 1 - rate
            if is_among(seen.blob_at(cells.x[column], cells.y[row]), blobs):
                colour = seen.colour_at(cells.x[column], cells.y[row])
                texel.cover += rate
                weight = rate / texel.cover
                texel.y += weight * (colour.y - texel.y)
                texel.u += weight * (colour.u - texel.u)
                texel.v += weight * (colour.v - texel.v)


cdef double fit_of(Appearance* look, Blobs seen, Rect box, uint64_t blobs, Plane taken) noexcept nogil:
    """The mean score of a template's points on these blobs, where nearer objects have `taken` some cells."""
    cdef Placement cells = placed(box, seen.cell)
    cdef Texel* texel
    cdef double total = 0, weight = 0, score
    cdef int row, column
    cdef Py_ssize_t x, y
    for row in range(GRID):
        for column in range(GRID):
            texel, x, y = &look.at[row][column], cells.x[column], cells.y[row]
            if texel.cover < LEAST_COVER:
                continue
            if not is_among(seen.blob_at(x, y), blobs):
                score = BACKGROUND_FIT
            elif taken.data != NULL and row_of(taken, y)[x]:
                score = COVERED_FIT
            else:
                score = colour_match(texel, seen.colour_at(x, y))
            total += texel.cover * score
            weight += texel.cover
    return total / weight if weight else 0


cdef Rect aligned(Appearance* look, Blobs seen, Rect box, uint64_t blobs, Plane taken) noexcept nogil:
    """Climbs from the predicted box to the place nearby where the template fits best."""
    cdef double side = side_of(box), step = max(side / GRID, seen.cell), score
    cdef double best = fit_of(look, seen, box, blobs, taken)
    cdef Rect found = box, start, tried
    cdef int _, way
    for _ in range(CLIMB_STEPS):
        start = found
        for way in range(4):
            tried = shifted(start, step * ((way == 0) - (way == 1)), step * ((way == 2) - (way == 3)))
            score = fit_of(look, seen, tried, blobs, taken) - STRAY_COST * distance(tried, box) / side
            if score > best:
                best = score
                found = tried
        if distance(found, start) == 0:
            if step < seen.cell:
                break
            step /= 2
    return found


cdef inline double likelihood(Appearance* look, Rect box, double x, double y, Colour colour) noexcept nogil:
    """How well a pixel within the box suits the template, from 0 to 1."""
    cdef int row = <int>clip(GRID * (y - box.y.low) / length(box.y), 0, GRID - 1)
    cdef int column = <int>clip(GRID * (x - box.x.low) / length(box.x), 0, GRID - 1)
    return look.at[row][column].cover * colour_match(&look.at[row][column], colour)
