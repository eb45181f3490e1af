# The network's inputs for one tile: what the models know of each cell, as numbers from 0 to 63.
# pidetect/detect/network.py names and explains them, in this order.

cdef enum:
    INPUT_PAIRS = 14  # two inputs share a plane
    TILE_CELLS = TILE_WIDTH * TILE_HEIGHT
    LOG_STRIDE = TILE_WIDTH + 2  # of a tile with a border of one cell
    LOG_PER_OCTAVE = 50  # which brings level 255 to 252
    LOG_OFFSET = 8  # levels, added first so that the noise of dark cells is not blown up
    UNIT_RATIO = 32  # ratios are in 32nds
    NO_LOG_RATIO = 40  # shadows are deeper than lights are strong, so darker has more of the range
    NO_DIFFERENCE = 32  # the zero of a signed input

cdef uint8_t[256] LOG_OF_LEVEL, RATIO_OF_LOG


cdef void fill_log_tables() noexcept:
    cdef int i
    for i in range(256):
        LOG_OF_LEVEL[i] = math.lround(LOG_PER_OCTAVE * math.log2(1 + i / <double>LOG_OFFSET))
        ratio = math.exp2((i - NEUTRAL) / <double>LOG_PER_OCTAVE)
        RATIO_OF_LOG[i] = min(math.lround(UNIT_RATIO * ratio), 127)


fill_log_tables()


cdef struct Sources:
    # The layers that the inputs are made from.
    Colours seen, expected
    const uint8_t* mean
    const uint8_t* age
    uint8_t* distance[2]
    uint8_t* threshold[2]
    const uint8_t* change
    const uint8_t* recent
    const uint8_t* stillness
    const uint8_t* arrival
    const uint8_t* outliers
    uint8_t* snapshots[SNAPSHOTS]
    const uint8_t* flip_rate
    const uint8_t* activity
    const uint8_t* outlier_rate
    const uint8_t* known
    const uint8_t* novel
    const uint8_t* known_rate
    const uint8_t* novel_rate
    Py_ssize_t stride
    uint8_t sensitivity, outlier_percent


cdef Sources sources_of(
    Colours seen, BackgroundModel background, SmallPbas pbas, History history, KeypointBackground keypoints
) noexcept:
    cdef Sources of
    of.seen, of.expected, of.stride = seen, background.lit, background.cells.stride
    of.mean, of.age = background.base.layers[0], background.age
    of.distance, of.threshold = pbas.distance, pbas.threshold
    of.change, of.recent, of.stillness = history.change, history.recent, history.stillness
    of.arrival, of.snapshots, of.flip_rate = history.arrival, history.snapshots, history.flip_rate.level
    of.activity, of.outlier_rate = history.activity.level, history.outlier_rate.level
    of.known, of.novel = keypoints.known, keypoints.novel
    of.known_rate, of.novel_rate = keypoints.known_rate.level, keypoints.novel_rate.level
    of.sensitivity, of.outlier_percent = USUAL_SENSITIVITY, 0
    return of


cdef struct Logs:
    # Of a tile's luma, with a border. Vectors may be read past the end.
    uint8_t[(TILE_HEIGHT + 3) * LOG_STRIDE] seen, expected, difference
    uint8_t[TILE_CELLS] ratio


cdef inline vec compressed(vec x) noexcept nogil:
    """Like a logarithm: the slope starts at 2, and halves at 8, 24, 48 and 96. It stops at 63."""
    cdef vec half = v_average(x, v_all(40)), quarter = v_average(half, v_all(44))
    cdef vec steep = v_min(v_add_sat(x, x), v_add_sat(x, v_all(8)))
    return v_min(v_min(steep, v_min(half, quarter)), v_min(v_average(quarter, v_all(56)), v_all(MOST_ACTIVE)))


cdef inline vec quartered(const uint8_t* source) noexcept nogil:
    return v_shift_right(v_load(source), 2)


cdef inline vec magnitude(vec difference, uint8_t sensitivity) noexcept nogil:
    return compressed(amplified(difference, sensitivity))


cdef inline vec signed_magnitude(vec a, vec b, uint8_t sensitivity) noexcept nogil:
    cdef vec size = v_shift_right(magnitude(v_distance(a, b), sensitivity), 1), middle = v_all(NO_DIFFERENCE)
    return v_select(v_at_least(a, b), v_add(middle, size), v_sub(middle, size))


cdef inline vec gradient_of(const uint8_t* middle) noexcept nogil:
    cdef vec own = v_load(middle)
    cdef vec across = v_max(v_distance(own, v_load(middle - 1)), v_distance(own, v_load(middle + 1)))
    cdef vec above = v_distance(own, v_load(middle - LOG_STRIDE))
    return v_add_sat(across, v_max(above, v_distance(own, v_load(middle + LOG_STRIDE))))


cdef inline vec chroma_residual(const Sources* of, int channel, Py_ssize_t at, vec ratio) noexcept nogil:
    """What is left of U or V once the expected colour is dimmed or brightened as the luma is."""
    cdef wide colour = w_sub(v_widen(v_load(of.expected.layers[channel] + at)), w_all(NEUTRAL))
    cdef wide raised = signed_product(colour, v_widen(ratio), 5)
    cdef vec expected = w_narrow(w_sub_sat(raised, w_all((32768 >> 5) - NEUTRAL)))
    return signed_magnitude(v_load(of.seen.layers[channel] + at), expected, of.sensitivity)


cdef inline vec snapshot_distance(const Sources* of, Py_ssize_t at, vec seen) noexcept nogil:
    cdef pair nearest = pair(v_all(255), v_all(255))
    cdef int i
    for i in range(SNAPSHOTS):
        nearest = two_least(nearest, v_distance(seen, v_load(of.snapshots[i] + at)))
    return nearest.second


cdef inline void take_logs(const Sources* of, Py_ssize_t start, Logs* logs) noexcept nogil:
    cdef Py_ssize_t x, y, i, at, stride = of.stride
    seen, expected = of.seen.layers[0], of.expected.layers[0]
    for y in range(TILE_HEIGHT + 2):
        at = start + (y - 1) * stride - 1
        for x in range(LOG_STRIDE):
            logs.seen[y * LOG_STRIDE + x] = LOG_OF_LEVEL[seen[at + x]]
            logs.expected[y * LOG_STRIDE + x] = LOG_OF_LEVEL[expected[at + x]]
    for i in range(((TILE_HEIGHT + 2) * LOG_STRIDE + LANES - 1) // LANES):
        at = i * LANES
        v_store(&logs.difference[at], signed_difference(v_load(&logs.seen[at]), v_load(&logs.expected[at])))
    for y in range(TILE_HEIGHT):
        for x in range(TILE_WIDTH):
            logs.ratio[y * TILE_WIDTH + x] = RATIO_OF_LOG[logs.difference[(y + 1) * LOG_STRIDE + x + 1]]


cdef inline void put(uint16_t* inputs, int index, vec first, vec second) noexcept nogil:
    cdef pair zipped = v_zip(first, second)
    v_store(<uint8_t*>(inputs + index * TILE_CELLS), zipped.first)
    v_store(<uint8_t*>(inputs + index * TILE_CELLS) + LANES, zipped.second)


cdef inline void fill_vector(
    const Sources* of, Py_ssize_t at, const Logs* logs, Py_ssize_t x, Py_ssize_t y, uint16_t* inputs
) noexcept nogil:
    cdef Py_ssize_t kind, middle = (y + 1) * LOG_STRIDE + x + 1
    cdef uint8_t gain = of.sensitivity
    cdef vec seen = v_load(of.seen.layers[0] + at), expected = v_load(of.expected.layers[0] + at)
    cdef vec ratio = v_load(&logs.ratio[y * TILE_WIDTH + x]), first
    cdef vec log_ratio = v_shift_right(v_load(&logs.difference[middle]), 1)
    log_ratio = v_sub_sat(log_ratio, v_all(NEUTRAL // 2 - NO_LOG_RATIO))
    put(inputs, 0, magnitude(v_distance(seen, expected), gain), v_min(log_ratio, v_all(MOST_ACTIVE)))
    for kind in range(2):
        first = magnitude(v_load(of.distance[kind] + at), gain)
        put(inputs, 1 + kind, first, compressed(v_load(of.threshold[kind] + at)))
    put(inputs, 3, chroma_residual(of, 1, at, ratio), chroma_residual(of, 2, at, ratio))
    first = compressed(gradient_of(&logs.seen[middle]))
    put(inputs, 4, first, compressed(gradient_of(&logs.expected[middle])))
    first = magnitude(gradient_of(&logs.difference[middle]), gain)
    put(inputs, 5, first, magnitude(outside_range(seen, of.expected.layers[0] + at, of.stride), gain))
    first = magnitude(v_load(of.change + at), gain)
    put(inputs, 6, first, magnitude(v_distance(seen, v_load(of.recent + at)), gain))
    first = quartered(&logs.expected[middle])
    put(inputs, 7, first, signed_magnitude(expected, v_load(of.mean + at), USUAL_SENSITIVITY))
    put(inputs, 8, compressed(v_load(of.activity + at)), compressed(v_load(of.outlier_rate + at)))
    # The stored stillness is that of the last update, which may have been several frames ago.
    cdef vec stillness = has_stayed(seen, v_load(of.recent + at), v_load(of.threshold[0] + at))
    stillness = v_and(stillness, v_load(of.stillness + at))
    put(inputs, 9, duration(stillness), duration(v_load(of.age + at)))
    put(inputs, 10, quartered(of.known + at), quartered(of.novel + at))
    put(inputs, 11, quartered(of.known_rate + at), compressed(v_load(of.novel_rate + at)))
    # Only for what is still, and still differs. Elsewhere the network would be feeding on its own answers.
    first = v_and(v_at_least(stillness, v_all(ARRIVAL_PERIODS)), v_load(of.outliers + at))
    put(inputs, 12, v_and(first, quartered(of.arrival + at)), compressed(v_all(of.outlier_percent)))
    first = magnitude(snapshot_distance(of, at, seen), gain)
    put(inputs, 13, first, compressed(v_shift_right(v_load(of.flip_rate + at), 1)))


cdef inline vec duration(vec periods) noexcept nogil:
    """It stops at 7.6 s, so that scenes of training length show all of its range."""
    return compressed(w_narrow(v_times(periods, 4)))


cdef void fill_inputs(const Sources* sources, Py_ssize_t start, uint16_t* inputs) noexcept nogil:
    """Fills INPUT_PAIRS planes of TILE_CELLS, for the tile whose top left cell is at `start`."""
    cdef Sources of = sources[0]
    cdef Logs logs
    cdef Py_ssize_t i, x, y
    take_logs(&of, start, &logs)
    for y in range(TILE_HEIGHT):
        for i in range(TILE_WIDTH // LANES):
            x = i * LANES
            fill_vector(&of, start + y * of.stride + x, &logs, x, y, inputs + y * TILE_WIDTH + x)
