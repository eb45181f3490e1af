# From PBAS's distances to the evidence, 0 to 255, that a cell shows an object.

cdef enum:
    # The parts of a threshold, in levels. Floors and allowances shrink with a faint picture's contrast.
    LUMA_FLOOR = 11
    CHROMA_FLOOR = 7
    SHADOW_SHIFT = 4  # a faint shadow takes this part of the light
    MOST_ALLOWED = 16  # for a shadow, or for a doubtful tint
    RELIGHT_DOUBT_SHIFT = 4  # this part of a correction for light may be wrong
    WASHED_OUT = 230  # above this level, colours clip
    SLACK_PER_NOISE = 2
    FULL_CONTRAST = 24
    LEAST_CONTRAST = 6
    USUAL_CAUTION = 16

    FAINT_EVIDENCE = 48
    STEP_EVIDENCE = 64
    ENOUGH_EVIDENCE = 100  # once blurred
    ENOUGH_TO_STAY = 64

    FAINTEST_DETAIL = 4
    SHADING_VOTE = 163  # 128 is a tie


cdef struct Thresholds:
    uint8_t* luma
    uint8_t* chroma


cdef inline vec evidence_of(vec distance, vec threshold) noexcept nogil:
    """A step for each half of the threshold that the distance reaches."""
    cdef vec half = v_average(threshold, v_all(0)), step = v_all(STEP_EVIDENCE)
    cdef vec evidence = v_and(v_at_least(distance, half), v_all(FAINT_EVIDENCE))
    evidence = v_add(evidence, v_and(v_at_least(distance, threshold), step))
    evidence = v_add(evidence, v_and(v_at_least(distance, v_add_sat(threshold, half)), step))
    return v_add(evidence, v_and(v_at_least(distance, v_add_sat(threshold, threshold)), step))


cdef inline vec joint_evidence(vec luma, vec chroma, Thresholds thresholds, Py_ssize_t at) noexcept nogil:
    cdef vec evidence = evidence_of(luma, v_load(thresholds.luma + at))
    return v_add_sat(evidence, evidence_of(chroma, v_load(thresholds.chroma + at)))


cdef inline vec correction_at(Colours lit, Colours base, int channel, Py_ssize_t at) noexcept nogil:
    return v_distance(v_load(lit.layers[channel] + at), v_load(base.layers[channel] + at))


cdef void set_thresholds(
    Thresholds thresholds, SmallPbas pbas, Backdrop backdrop, const uint8_t* seen, int contrast, int caution
) noexcept nogil:
    contrast = clamp(contrast, LEAST_CONTRAST, FULL_CONTRAST)
    cdef vec luma_floor = v_all(LUMA_FLOOR * contrast // FULL_CONTRAST)
    cdef vec chroma_floor = v_all((CHROMA_FLOOR * contrast + FULL_CONTRAST // 2) // FULL_CONTRAST)
    cdef vec most_allowed = v_all(MOST_ALLOWED * contrast * contrast // FULL_CONTRAST // FULL_CONTRAST)
    cdef vec luma_noise = v_all(min(pbas.noise[0] * SLACK_PER_NOISE // 16, 255))
    cdef vec chroma_noise = v_all(min(pbas.noise[1] * SLACK_PER_NOISE // 16, 255))
    cdef Colours lit = backdrop.lit, base = backdrop.base
    cdef vec level, expected, doubt, tint, shadow, washed_out, luma, chroma
    cdef Py_ssize_t i, at
    for i in range(pbas.cells.vectors):
        at = i * LANES
        level, expected = v_load(seen + at), v_load(lit.layers[0] + at)
        doubt = v_shift_right(v_min(correction_at(lit, base, 0, at), expected), RELIGHT_DOUBT_SHIFT)
        shadow = v_min(v_shift_right(expected, SHADOW_SHIFT), most_allowed)
        luma = v_add(v_add(doubt, luma_floor), v_and(shadow, v_at_least(expected, level)))
        luma = v_add_sat(luma, v_max(v_load(pbas.slack[0] + at), luma_noise))

        tint = v_add_sat(correction_at(lit, base, 1, at), correction_at(lit, base, 2, at))
        tint = v_min(v_shift_right(v_min(tint, v_shift_right(expected, 2)), 1), most_allowed)
        washed_out = v_sub_sat(v_min(level, expected), v_sub(v_all(WASHED_OUT), v_add(doubt, doubt)))
        chroma = v_add(v_add(tint, washed_out), chroma_floor)
        chroma = v_add_sat(chroma, v_max(v_load(pbas.slack[1] + at), chroma_noise))

        if caution != USUAL_CAUTION:
            luma, chroma = scaled(luma, caution, 4), scaled(chroma, caution, 4)
        v_store(thresholds.luma + at, luma)
        v_store(thresholds.chroma + at, chroma)


cdef void weigh(SmallPbas pbas, Thresholds thresholds, uint8_t* evidence) noexcept nogil:
    luma, chroma = pbas.distance[0], pbas.distance[1]
    cdef Py_ssize_t i, at
    for i in range(pbas.cells.vectors):
        at = i * LANES
        v_store(evidence + at, joint_evidence(v_load(luma + at), v_load(chroma + at), thresholds, at))


cdef inline vec vote_on_detail(vec seen, vec known) noexcept nogil:
    """255 where the background's detail is still to be seen, 0 where there is other detail, else 128."""
    cdef vec size = v_max(v_distance(known, v_all(NEUTRAL)), v_distance(seen, v_all(NEUTRAL)))
    cdef vec gap = v_distance(seen, known), faintest = v_all(FAINTEST_DETAIL)
    cdef vec agrees = v_and(v_at_least(size, faintest), v_at_least(v_shift_right(size, 1), gap))
    cdef vec differs = v_at_least(gap, v_max(v_sub(size, v_shift_right(size, 2)), faintest))
    return v_and_not(v_or(agrees, v_all(128)), differs)


cdef void excuse_shading(
    Cells cells, const uint8_t* detail, const uint8_t* lit, uint8_t* evidence, uint8_t* votes, uint8_t* spare
) noexcept nogil:
    """Clears the evidence where the background shows through: shadows and glints too small for a patch."""
    cdef Py_ssize_t i, at
    for i in range(cells.vectors):
        at = i * LANES
        v_store(votes + at, vote_on_detail(v_load(detail + at), detail_at(lit + at, cells.stride)))
    blur(cells, votes, votes, spare)
    blur(cells, votes, votes, spare)
    for i in range(cells.vectors):
        at = i * LANES
        store_where(evidence + at, v_at_least(v_load(votes + at), v_all(SHADING_VOTE)), v_all(0))


cdef void find_candidates(
    Cells cells,
    const uint8_t* evidence,
    const uint8_t* blurred,
    const uint8_t* earlier,
    const uint8_t* unseen,
    uint8_t* mask,
) noexcept nogil:
    """The cells with enough evidence around them, and some of their own, which keeps outlines sharp."""
    cdef Py_ssize_t i, at
    cdef vec enough, own
    for i in range(cells.vectors):
        at = i * LANES
        enough = v_select(v_load(earlier + at), v_all(ENOUGH_TO_STAY), v_all(ENOUGH_EVIDENCE))
        own = v_and_not(v_at_least(v_load(evidence + at), v_all(STEP_EVIDENCE)), v_load(unseen + at))
        v_store(mask + at, v_and(v_at_least(v_load(blurred + at), enough), own))
