# Shares out the cells of blobs that hold several tracks.
#
# Each track is found by its template, the nearest to the camera first, as in Senior and others, "Appearance
# models for occlusion handling" (2001).

cdef double OWN_LIKELIHOOD = 0.38  # a track takes the cells that suit its template at least this well


def _bottom(Track track):
    """Of things on the ground, the lowest in the picture is the nearest."""
    return track.predicted.y.high


cdef int share_out(list merged, Blobs seen, uint64_t shared, Plane owners) except -1:
    """Moves each track's `predicted` to where it is found, and puts its label on its cells in `owners`."""
    cdef Track track, other
    cdef Py_ssize_t i
    memset(owners.data, 0, owners.stride * owners.height)
    merged.sort(key=_bottom, reverse=True)
    for i, track in enumerate(merged):
        track.label, track.is_merged = i + 1, True
        track.predicted = pushed_into(
            aligned(&track.look, seen, track.predicted, track.blobs, owners), seen.box_of(track.blobs)
        )
        take_matching_cells(track, seen, owners)
    for i in range(seen.runs.count):
        if is_among(seen.runs.at[i].link, shared):
            give_rest_to_nearest(merged, seen.runs.at[i], seen.cell, row_of(owners, seen.runs.at[i].y))
    for track in merged:
        for other in merged:
            if other is not track and other.blobs & track.blobs:
                track.hidden += share_within(track.predicted, other.predicted)
    return 0


cdef void take_matching_cells(Track track, Blobs seen, Plane owners) noexcept:
    cdef Rect box = track.predicted
    cdef double cell = seen.cell, suits
    cdef Py_ssize_t x, y
    for y in range(lround(box.y.low / cell), lround(box.y.high / cell)):
        for x in range(lround(box.x.low / cell), lround(box.x.high / cell)):
            if is_among(seen.blob_at(x, y), track.blobs) and not row_of(owners, y)[x]:
                suits = likelihood(&track.look, box, (x + 0.5) * cell, (y + 0.5) * cell, seen.colour_at(x, y))
                if suits >= OWN_LIKELIHOOD:
                    row_of(owners, y)[x] = track.label


cdef int give_rest_to_nearest(list merged, Run run, double cell, uint8_t* owners) except -1:
    """Gives each cell of the run that has no owner to the track whose box would need to grow least."""
    cdef Track track
    cdef Py_ssize_t x
    cdef double least, growth
    cdef Rect box
    for x in range(run.start, run.stop):
        if owners[x]:
            continue
        least = INFINITY
        for track in merged:
            box = track.predicted
            growth = max(
                fabs((x + 0.5) * cell - middle(box.x)) - length(box.x) / 2,
                fabs((run.y + 0.5) * cell - middle(box.y)) - length(box.y) / 2,
            )
            if growth < least and is_among(run.link, track.blobs):
                least, owners[x] = growth, track.label
    return 0
