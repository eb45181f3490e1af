# Paths and outlines, reduced to a few points.

cdef struct Vertex:
    double along, x, y
    bint is_kept


cdef inline double error_of(Vertex point, Vertex start, Vertex end) noexcept nogil:
    cdef double share = (point.along - start.along) / (end.along - start.along)
    return hypot(start.x + share * (end.x - start.x) - point.x, start.y + share * (end.y - start.y) - point.y)


cdef bint keep_furthest(Vertex* points, Py_ssize_t count, double tolerance) noexcept nogil:
    """Keeps the point that is furthest off the line through the kept ones, if it is past `tolerance`."""
    cdef Py_ssize_t i, start = 0, end, furthest = 0
    cdef double error
    for end in range(1, count):
        if points[end].is_kept:
            for i in range(start + 1, end):
                error = error_of(points[i], points[start], points[end])
                if error > tolerance:
                    furthest, tolerance = i, error
            start = end
    points[furthest].is_kept = True
    return furthest > 0


def simplified(list points not None, Py_ssize_t most, double tolerance=-1):
    """The indices of up to `most` of (along, x, y) between which x and y are best interpolated.

    `along` must rise. It is Douglas and Peucker's method: the point furthest off is kept next.
    """
    cdef Memory memory = Memory()
    cdef Py_ssize_t i, count = len(points), kept = 2
    cdef Vertex* vertices = <Vertex*>memory.unset(count * sizeof(Vertex))
    for i, (along, x, y) in enumerate(points):
        vertices[i] = Vertex(along, x, y, i == 0 or i == count - 1)
    while kept < most and keep_furthest(vertices, count, tolerance):
        kept += 1
    return [i for i in range(count) if vertices[i].is_kept]
