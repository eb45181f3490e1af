# The Pixel-Based Adaptive Segmenter (Hofmann, Tiefenbacher and Rigoll, 2012), at the paper's parameters.
#
# The pixels of one row and channel share each random draw, and each compares the draw with its own T, so
# every pixel has just the chances that the paper gives it. Draws depend only on the frame and the row, so
# bands of rows can be worked on in any order.

cdef enum:
    SAMPLES = 35  # N
    R_BITS = 6  # R is held in 64ths
    R_LOWER = 18
    R_UPPER = 255
    R_STEP = 1638  # 0.05, in 32768ths
    R_SCALE = 5
    T_LOWER = 2
    T_UPPER = 200
    T_DEC_INVERSE = 20  # T_dec is 0.05, and T_inc is 1
    MEDIAN_RADIUS = 4
    # Only background is ever learned, so water that began as foreground would stay so. Hence each of the
    # first frames gives every pixel a sample and a minimal distance.
    FILLING_FRAMES = 20
    NEVER = 255  # a T that no draw reaches
    SAMPLES_PER_LOOK = 5  # between looks at whether a search can stop
    TILES_AHEAD = 4


cdef struct Controls:
    uint16_t[TILE] threshold  # R
    uint16_t[TILE] distance_sum  # of D, so N times the mean minimal distance
    uint8_t[TILE] period  # T


cdef struct Draw:
    uint8_t period  # a pixel whose T is at most this is updated: a chance of 1 / T
    uint8_t slot  # the sample to replace
    uint8_t neighbour  # 0 to 7
    uint16_t distance_sum  # a pixel whose sum is at most this has a chance of 1 / its mean distance
    uint8_t filling  # 255 if foreground is updated too


cdef inline Draw draw_for(uint64_t key) noexcept nogil:
    key = mixed(spaced(key))
    cdef uint32_t first = <uint16_t>key + 1, second = <uint16_t>(key >> 16) + 1
    return Draw(
        min(0x10000U // first, <uint32_t>T_UPPER),
        <uint32_t><uint16_t>(key >> 32) * SAMPLES >> 16,
        key >> 61,
        min(0x10000U * SAMPLES // second, 0xFFFFU),
        0,
    )


cdef inline pair two_least(pair least, vec distance) noexcept nogil:
    return pair(v_min(least.first, distance), v_min(least.second, v_max(least.first, distance)))


cdef inline pair two_nearest(
    const Sample* now, const Sample* samples, Py_ssize_t lane, vec enough, bint to_the_end
) noexcept nogil:
    """The least two distances. Unless `to_the_end`, it stops once both are within `enough` in every lane."""
    cdef vec value = v_load(&now.value[lane]), gradient = v_load(&now.gradient[lane]), distance
    cdef pair nearest = pair(v_all(255), v_all(255))
    cdef Py_ssize_t look, k
    for look in range(SAMPLES // SAMPLES_PER_LOOK):
        for k in range(SAMPLES_PER_LOOK):
            distance = v_add_sat(
                v_distance(value, v_load(&samples[k].value[lane])),
                v_distance(gradient, v_load(&samples[k].gradient[lane])),
            )
            nearest = two_least(nearest, distance)
        if not to_the_end and not v_any(v_sub_sat(nearest.second, enough)):
            break
        samples += SAMPLES_PER_LOOK
    return nearest


cdef inline void store_where(uint8_t* target, vec where, vec a) noexcept nogil:
    v_store(target, v_select(where, a, v_load(target)))


cdef inline void replace_sample(Sample* sample, const Sample* now, Py_ssize_t lane, vec where) noexcept nogil:
    store_where(&sample.value[lane], where, v_load(&now.value[lane]))
    store_where(&sample.gradient[lane], where, v_load(&now.gradient[lane]))


cdef inline void replace_distance(uint8_t* slot, uint16_t* total, vec where, vec distance) noexcept nogil:
    cdef vec old = v_load(slot), new = v_select(where, distance, old)
    v_store(slot, new)
    w_store(total, w_sub(w_add(w_load(total), v_widen(new)), v_widen(old)))


cdef inline void steer_threshold(Controls* controls, Py_ssize_t lane) noexcept nogil:
    """R falls if it is above R_scale times the mean distance, and otherwise rises."""
    cdef wide threshold = w_load(&controls.threshold[lane]), step = w_fraction(threshold, R_STEP)
    cdef wide as_sum = w_fraction(threshold, (32768 >> R_BITS) * SAMPLES // R_SCALE)
    cdef wide fall = w_and(w_greater(as_sum, w_load(&controls.distance_sum[lane])), w_add(step, step))
    threshold = w_max(w_sub(w_add(threshold, step), fall), w_all(R_LOWER << R_BITS))
    w_store(&controls.threshold[lane], w_min(threshold, w_all(R_UPPER << R_BITS)))


cdef inline void steer_period(Controls* controls, Py_ssize_t lane, vec background, Draw draw) noexcept nogil:
    """T moves by whole steps, with the paper's fractions as their chances, which spares a division.

    A mean distance below 1 counts as 1.
    """
    cdef wide total = w_max(w_load(&controls.distance_sum[lane]), w_all(SAMPLES))
    cdef vec one = v_all(1)
    cdef vec rise = v_sub_sat(one, w_narrow(w_sub_sat(total, w_all(draw.distance_sum))))
    cdef vec fall = v_sub_sat(one, w_narrow(w_sub_sat(total, w_all(draw.distance_sum // T_DEC_INVERSE))))
    cdef vec period = v_load(&controls.period[lane])
    period = v_select(background, v_sub(period, fall), v_add(period, rise))
    v_store(&controls.period[lane], v_min(v_max(period, v_all(T_LOWER)), v_all(T_UPPER)))


cdef struct Tile:
    const Sample* now
    Sample* samples
    uint8_t* distances  # D
    Controls* controls
    uint8_t* spreading  # T where the pixel is background, else NEVER
    uint8_t* foreground  # of any channel


cdef inline Tile next_tile(Tile tile) noexcept nogil:
    return Tile(
        tile.now + 1, tile.samples + SAMPLES, tile.distances + SAMPLES * TILE,
        tile.controls + 1, tile.spreading + TILE, tile.foreground + TILE,
    )


cdef inline void fetch_ahead(Tile tile, Draw draw, bint learning) noexcept nogil:
    """A model seldom fits the cache, and the CPU cannot guess how much of each tile is needed."""
    cdef const Sample* samples = tile.samples + TILES_AHEAD * SAMPLES
    cdef Py_ssize_t k
    for k in range(SAMPLES_PER_LOOK):
        prefetch(samples + k)
    if learning and draw.period >= T_LOWER:
        prefetch(tile.distances + (TILES_AHEAD * SAMPLES + draw.slot) * TILE)
        for k in range(SAMPLES_PER_LOOK, SAMPLES):
            prefetch(samples + k)


cdef inline void segment_lanes(Tile tile, Py_ssize_t lane, Draw draw, bint learning) noexcept nogil:
    cdef Controls* controls = tile.controls
    cdef vec enough = w_narrow(w_shift_right(w_sub(w_load(&controls.threshold[lane]), w_all(1)), R_BITS))
    cdef vec period = v_load(&controls.period[lane]), chosen = v_at_least(v_all(draw.period), period)
    cdef bint updating = learning and v_any(chosen)  # only an update needs the true least distance
    cdef pair nearest = two_nearest(tile.now, tile.samples, lane, enough, updating)
    cdef vec background = v_at_least(enough, nearest.second), foreground = v_xor(background, v_all(255))
    v_store(tile.foreground + lane, v_or(v_load(tile.foreground + lane), foreground))
    if updating:
        chosen = v_and(chosen, v_or(background, v_all(draw.filling)))
        replace_sample(tile.samples + draw.slot, tile.now, lane, chosen)
        replace_distance(
            tile.distances + draw.slot * TILE + lane, &controls.distance_sum[lane], chosen, nearest.first
        )
    if learning:
        v_store(tile.spreading + lane, v_or(period, foreground))
        steer_threshold(controls, lane)
        steer_period(controls, lane, background, draw)


@cython.final
cdef class Pbas:
    """Starts from one frame. Then for each: `segment` all rows, `finish` all, and if learning, `advance`.

    Within `segment`, and within `finish`, threads may take separate bands of rows at once.
    """

    cdef Memory memory
    cdef Features features
    cdef Py_ssize_t tiles  # in a channel
    cdef uint64_t frame
    cdef Sample* samples  # each tile's together
    cdef uint8_t* distances
    cdef Controls* controls
    cdef Plane[MOST_CHANNELS] spreading
    cdef Plane foreground

    @staticmethod
    def bytes_needed(width, height, colour):
        """The size of a model, nearly all of it samples and their distances."""
        tiles = (MOST_CHANNELS if colour else 1) * height * (round_up(width, TILE) // TILE)
        return tiles * (SAMPLES * (sizeof(Sample) + TILE) + sizeof(Controls))

    def __cinit__(self, tuple planes not None):
        height, width = planes[0].shape[:2]
        self.memory = Memory()
        self.features = Features(width, height, len(planes) > 1 or planes[0].ndim > 2)
        self.tiles = self.features.height * self.features.across
        cdef int64_t tiles = self.features.channels * self.tiles
        self.samples = <Sample*>self.memory.streamed(tiles * SAMPLES * sizeof(Sample))
        self.distances = <uint8_t*>self.memory.streamed(tiles * SAMPLES * TILE)
        self.controls = <Controls*>self.memory.zeroed(tiles * sizeof(Controls))
        self.foreground = new_plane(self.memory, width, height)
        cdef Py_ssize_t channel
        cdef Plane plane
        for channel in range(self.features.channels):
            plane = self.spreading[channel] = new_plane(self.memory, width + TILE, height, 1)
            memset(row_of(plane, -1) - 1, NEVER, (plane.height + 2) * plane.stride + 1)
        cdef Memory working = Memory()
        cdef Plane rows = self.features.new_rows(working)
        cdef Picture picture = picture_of(planes, width, height)
        with nogil:
            self.start_from(picture, rows)

    cdef void start_from(self, Picture picture, Plane rows) noexcept nogil:
        cdef Py_ssize_t channel, tile, i
        self.features.observe(picture, rows, 0, self.features.height)
        for channel in range(self.features.channels):
            self.features.weights[channel] = self.features.right_weight(channel)
        self.features.observe(picture, rows, 0, self.features.height)
        for tile in range(self.features.channels * self.tiles):
            for i in range(SAMPLES):
                self.samples[tile * SAMPLES + i] = self.features.tiles[tile]
            memset(self.distances + tile * SAMPLES * TILE, 0, SAMPLES * TILE)
            for i in range(TILE):
                self.controls[tile].threshold[i] = R_LOWER << R_BITS
                self.controls[tile].period[i] = T_LOWER

    cdef inline Draw draw(self, Py_ssize_t line, bint for_neighbour) noexcept nogil:
        return draw_for(self.frame << 32 | <uint64_t>line << 1 | for_neighbour)

    cdef void segment_row(self, Py_ssize_t channel, Py_ssize_t y, bint learning) noexcept nogil:
        cdef Py_ssize_t line = channel * self.features.height + y, first = line * self.features.across
        cdef Py_ssize_t i, part
        cdef Draw draw = self.draw(line, False)
        if self.frame < FILLING_FRAMES:
            draw.period, draw.slot, draw.filling = T_UPPER, self.frame, 255
        cdef uint8_t* spreading = row_of(self.spreading[channel], y)
        cdef Tile tile = Tile(
            self.features.tiles + first, self.samples + first * SAMPLES,
            self.distances + first * SAMPLES * TILE, self.controls + first,
            spreading, row_of(self.foreground, y),
        )
        for i in range(self.features.across):
            fetch_ahead(tile, draw, learning)
            for part in range(TILE // LANES):
                segment_lanes(tile, part * LANES, draw, learning)
            tile = next_tile(tile)
        spreading[self.features.width] = NEVER

    cdef void spread_to_row(self, Py_ssize_t channel, Py_ssize_t y) noexcept nogil:
        """Each pixel looks at one neighbour, and takes in its own value if that neighbour says so."""
        cdef Py_ssize_t line = channel * self.features.height + y, first = line * self.features.across
        cdef Py_ssize_t i, part
        cdef Draw draw = self.draw(line, True)
        cdef Py_ssize_t cell = draw.neighbour + (draw.neighbour >= 4)  # of the 3x3, without its centre
        cdef const uint8_t* periods = row_of(self.spreading[channel], y + cell // 3 - 1) + cell % 3 - 1
        cdef Sample* samples = self.samples + first * SAMPLES + draw.slot
        cdef const Sample* now = self.features.tiles + first
        cdef vec chosen
        if draw.period < T_LOWER:
            return
        for i in range(self.features.across):
            for part in range(TILE // LANES):
                chosen = v_at_least(v_all(draw.period), v_load(periods + i * TILE + part * LANES))
                replace_sample(samples + i * SAMPLES, now + i, part * LANES, chosen)

    cdef int check_band(self, Py_ssize_t top, Py_ssize_t bottom) except -1:
        if not 0 <= top <= bottom <= self.features.height:
            raise ValueError("the band lies outside the frame")
        return 0

    def segment(self, tuple planes not None, bint learning, Py_ssize_t top, Py_ssize_t bottom):
        """Decides each pixel of the band, and updates its own samples, R and T."""
        self.check_band(top, bottom)
        cdef Picture picture = picture_of(planes, self.features.width, self.features.height)
        cdef Memory working = Memory()
        cdef Plane rows = self.features.new_rows(working)
        cdef Py_ssize_t channel, y
        with nogil:
            self.features.observe(picture, rows, top, bottom)
            memset(row_of(self.foreground, top), 0, (bottom - top) * self.foreground.stride)
            for channel in range(self.features.channels):
                for y in range(top, bottom):
                    self.segment_row(channel, y, learning)

    def finish(self, mask, bint learning, Py_ssize_t top, Py_ssize_t bottom):
        """Makes the band's neighbour updates, and writes its rows of the mask."""
        self.check_band(top, bottom)
        cdef Plane target = sized_plane_of(mask, self.features.width, self.features.height)
        cdef Py_ssize_t channel, y
        with nogil:
            box_median(self.foreground, target, MEDIAN_RADIUS, top, bottom)
            for channel in range(self.features.channels if learning else 0):
                for y in range(top, bottom):
                    self.spread_to_row(channel, y)

    def advance(self):
        cdef Py_ssize_t channel, count = self.tiles * SAMPLES
        self.frame += 1
        with nogil:
            for channel in range(self.features.channels):
                self.features.follow_weight(channel, self.samples + channel * count, count)
