# The camera's tone curve: what it does to each level of brightness, over and above the light's gain.

cdef enum:
    TONE_STEP = 32  # levels between the knots
    TONE_KNOTS = 256 // TONE_STEP + 1
    TONE_SAMPLE_STEP = 17  # cells; prime, so that the samples do not line up in columns
    TONE_FEWEST_SAMPLES = 12
    TONE_DEAD_BAND = 2  # levels
    TONE_LEAK = 16  # the curve straightens by this part, so that it keeps nothing that a gain can do
    TONE_REACH = 80


cdef struct Tone:
    int32_t knots[TONE_KNOTS]  # the levels to add
    uint8_t table[256]
    bint is_bent


cdef bint refit_tone(
    Tone* tone, Cells cells, const uint8_t* base, const uint8_t* surprise, const uint8_t* busy, int32_t gain
) noexcept nogil:
    """Bends the curve by the median surprise at each level of the base, and says whether it changed."""
    cdef int32_t[TONE_KNOTS][256] counts
    cdef int32_t[TONE_KNOTS] totals
    cdef Py_ssize_t i, at, knot
    cdef int32_t error, bent
    cdef bint changed = False
    memset(counts, 0, sizeof(counts))
    memset(totals, 0, sizeof(totals))
    for i in range(cells.size // TONE_SAMPLE_STEP):
        at = i * TONE_SAMPLE_STEP
        knot = (base[at] + TONE_STEP // 2) // TONE_STEP
        counts[knot][surprise[at]] += not busy[at]
        totals[knot] += not busy[at]
    for knot in range(TONE_KNOTS):
        if totals[knot] < TONE_FEWEST_SAMPLES:  # follow the neighbour on the side of mid-grey
            bent = tone.knots[knot + 1 if knot < TONE_KNOTS // 2 else knot - 1]
        else:
            error = (median_of(counts[knot], totals[knot]) - 16 * NEUTRAL) * UNIT_GAIN // (16 * gain)
            bent = clamp(tone.knots[knot] - tone.knots[knot] // TONE_LEAK + error, -TONE_REACH, TONE_REACH)
        bent = bent if abs(bent) > TONE_DEAD_BAND else 0
        changed |= bent != tone.knots[knot]
        tone.knots[knot] = bent
    if changed:
        tabulate_tone(tone)
    return changed


cdef void tabulate_tone(Tone* tone) noexcept nogil:
    cdef int32_t level, knot, part, added
    tone.is_bent = False
    for level in range(256):
        knot, part = level // TONE_STEP, level % TONE_STEP
        added = (tone.knots[knot] * (TONE_STEP - part) + tone.knots[knot + 1] * part) // TONE_STEP
        tone.table[level] = clamp(level + added, 0, 255)
        tone.is_bent |= added != 0


cdef uint8_t* apply_tone(const Tone* tone, Cells cells, uint8_t* base, uint8_t* toned) noexcept nogil:
    """Returns `toned`, or the base itself while the curve is straight."""
    cdef Py_ssize_t at
    if not tone.is_bent:
        return base
    for at in range(cells.size):
        toned[at] = tone.table[base[at]]
    return toned
