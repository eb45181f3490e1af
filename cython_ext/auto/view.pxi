# Signs, from the patches' mean colours, that the camera no longer has the same view.

cdef enum:
    LANDMARK_STEP = 5 * PATCH_SAMPLES  # a step in brightness between two patches that is worth checking
    FEWEST_LANDMARKS = 16
    COLOUR_STEP = 3 * PATCH_SAMPLES // 2


cdef int32_t likeness(Cells cells, const int32_t* seen, const int32_t* known, Py_ssize_t step) noexcept nogil:
    """How many of the steps in brightness still go the same way: 100 for all, about 0 for another view.

    No change of light turns many of them round. A background without any gives -1.
    """
    cdef int32_t landmarks = 0, agreeing = 0, was, now
    cdef Py_ssize_t patch
    for patch in range(step, cells.patches):
        was, now = known[patch] - known[patch - step], seen[patch] - seen[patch - step]
        if abs(was) >= LANDMARK_STEP:
            landmarks += 1
            agreeing += (was * now > 0) - (was * now < 0)
    return max(100 * agreeing // landmarks, 0) if landmarks >= FEWEST_LANDMARKS else -1


cdef int32_t colourfulness(Cells cells, const int32_t* u, const int32_t* v) noexcept nogil:
    """The percentage of patches whose colour differs from the next one's. An even tint has none."""
    cdef int32_t count = 0
    cdef Py_ssize_t patch
    for patch in range(1, cells.patches):
        count += abs(u[patch] - u[patch - 1]) + abs(v[patch] - v[patch - 1]) >= COLOUR_STEP
    return 100 * count // cells.patches
