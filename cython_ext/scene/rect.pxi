# Upright rectangles, in pixels and their fractions.

cdef struct Span:
    double low, high


cdef struct Rect:
    Span x, y


cdef Rect NO_RECT = Rect(Span(INFINITY, -INFINITY), Span(INFINITY, -INFINITY))  # what a union starts from


cdef inline double length(Span span) noexcept nogil:
    return span.high - span.low


cdef inline double middle(Span span) noexcept nogil:
    return (span.low + span.high) / 2


cdef inline Span span_around(double centre, double size) noexcept nogil:
    return Span(centre - size / 2, centre + size / 2)


cdef inline double shared_length(Span a, Span b) noexcept nogil:
    """Negative, by the gap between them, if they do not meet."""
    return min(a.high, b.high) - max(a.low, b.low)


cdef inline double area_of(Rect rect) noexcept nogil:
    return length(rect.x) * length(rect.y)


cdef inline double side_of(Rect rect) noexcept nogil:
    """The side of a square of the same area: the unit for distances that scale with an object."""
    return sqrt(area_of(rect))


cdef inline double shared_area(Rect a, Rect b) noexcept nogil:
    return max(shared_length(a.x, b.x), 0) * max(shared_length(a.y, b.y), 0)


cdef inline double share_within(Rect inner, Rect outer) noexcept nogil:
    return shared_area(inner, outer) / area_of(inner)


cdef inline double iou(Rect a, Rect b) noexcept nogil:
    cdef double shared = shared_area(a, b)
    return shared / (area_of(a) + area_of(b) - shared)


cdef inline double distance(Rect a, Rect b) noexcept nogil:
    """Between their centres."""
    cdef double x = middle(a.x) - middle(b.x), y = middle(a.y) - middle(b.y)
    return sqrt(x * x + y * y)


cdef inline Rect union_of(Rect a, Rect b) noexcept nogil:
    return Rect(
        Span(min(a.x.low, b.x.low), max(a.x.high, b.x.high)),
        Span(min(a.y.low, b.y.low), max(a.y.high, b.y.high)),
    )


cdef inline Rect shifted(Rect rect, double x, double y) noexcept nogil:
    return Rect(Span(rect.x.low + x, rect.x.high + x), Span(rect.y.low + y, rect.y.high + y))


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double push(Span a, Span b) noexcept nogil:
    """The least shift of `a` that puts the shorter span inside the longer."""
    return clip(0, min(b.low - a.low, b.high - a.high), max(b.low - a.low, b.high - a.high))


cdef inline Rect pushed_into(Rect rect, Rect outer) noexcept nogil:
    return shifted(rect, push(rect.x, outer.x), push(rect.y, outer.y))
