# What the patches' mean colours say about the view as a whole.

cdef enum:
    LANDMARK_STEP = 5 * PATCH_SAMPLES  # a step in brightness between two patches that is worth checking
    FEWEST_LANDMARKS = 16  # with fewer, a view is blank
    BARE_PART = 5  # a view is bare with landmarks in less than this part of its patches
    LEVELS_PER_COLOUR_STEP = 72  # colours fade with the light, so a step in colour is a part of the level
    LEAST_COLOUR_STEP = PATCH_SAMPLES // 2
    UNKNOWN_SIMILARITY = -1


cdef struct View:
    int32_t* hidden  # for each patch, not 0 if any of it is in an ignored area
    int32_t patches  # the others


cdef struct Agreement:
    int32_t landmarks, surplus  # of those that go the same way in both pictures over those that do not


cdef Agreement agreement(
    Cells cells, View view, const int32_t* one, const int32_t* other, Py_ssize_t step
) noexcept nogil:
    """On the steps in brightness that the first picture has."""
    cdef Agreement found = Agreement(0, 0)
    cdef int32_t rise, product
    cdef Py_ssize_t patch
    for patch in range(step, cells.patches):
        rise = 0 if view.hidden[patch] | view.hidden[patch - step] else one[patch] - one[patch - step]
        product = (other[patch] - other[patch - step]) * (rise if abs(rise) >= LANDMARK_STEP else 0)
        found.landmarks += abs(rise) >= LANDMARK_STEP
        found.surplus += (product > 0) - (product < 0)
    return found


cdef int32_t similarity(
    Cells cells, View view, const int32_t* seen, const int32_t* known, Py_ssize_t step, int foreground_percent
) noexcept nogil:
    """How many of the steps in brightness still go the same way: 100 for all, about 0 for another view.

    No change of light turns many of them round. It is unknown where there are too few to tell: in a blank
    view, or in one so bare that its foreground may hide them all.
    """
    cdef Agreement old = agreement(cells, view, known, seen, step)
    cdef Agreement new = agreement(cells, view, seen, known, step)
    if old.landmarks >= FEWEST_LANDMARKS and new.landmarks == 0:  # an object would have brought its own
        return 0
    if new.landmarks > max(2 * old.landmarks, view.patches // 3):  # all over the view, so not an object's
        old = new
    cdef bint may_be_hidden = old.landmarks < view.patches // BARE_PART and foreground_percent > 0
    if old.landmarks < FEWEST_LANDMARKS or may_be_hidden:
        return UNKNOWN_SIMILARITY
    return max(100 * old.surplus // old.landmarks, 0)


cdef int32_t mean_in_view(Cells cells, View view, const int32_t* sums) noexcept nogil:
    cdef int32_t total = 0
    cdef Py_ssize_t patch
    for patch in range(cells.patches):
        total += 0 if view.hidden[patch] else sums[patch]
    return total // max(view.patches, 1)


cdef int32_t percent_in_view(Cells cells, View view, const uint8_t* where) noexcept nogil:
    cdef int32_t[MOST_PATCHES] sums
    sum_patches(cells, where, sums)
    return 100 * mean_in_view(cells, view, sums) // (255 * PATCH_SAMPLES)


cdef int32_t contrast_of(Cells cells, View view, const int32_t* levels) noexcept nogil:
    """The mean distance of the patches' levels from their mean."""
    cdef int32_t mean = mean_in_view(cells, view, levels), total = 0
    cdef Py_ssize_t patch
    for patch in range(cells.patches):
        total += 0 if view.hidden[patch] else abs(levels[patch] - mean)
    return total // (PATCH_SAMPLES * max(view.patches, 1))


cdef int32_t colourfulness(Cells cells, View view, Sums sums) noexcept nogil:
    """The percentage of patches whose colour differs from the next one's. An even tint has none."""
    u, v = sums.channels[1], sums.channels[2]
    cdef int32_t step = mean_in_view(cells, view, sums.channels[0]) // LEVELS_PER_COLOUR_STEP, count = 0
    cdef Py_ssize_t patch
    step = max(step, <int32_t>LEAST_COLOUR_STEP)
    for patch in range(1, cells.patches):
        if not view.hidden[patch] | view.hidden[patch - 1]:
            count += abs(u[patch] - u[patch - 1]) + abs(v[patch] - v[patch - 1]) >= step
    return 100 * count // max(view.patches, 1)
