# The Pixel-Based Adaptive Segmenter (Hofmann, Tiefenbacher and Rigoll, 2012).
#
# The pixels of one row and channel share each random draw, and each compares the draw with its own T, so
# every pixel has just the chances that the paper gives it. Draws depend only on the frame and the row, so
# bands of rows can be worked on in any order.

cdef enum:
    MOST_SAMPLES = 128  # so that the sum of a pixel's distances fits in 15 bits
    R_BITS = 6  # R is held in 64ths
    R_UPPER = 255  # distances are bytes, so R gains nothing past this
    # Only background is ever learned, so water that began as foreground would stay so. Hence each of the
    # first frames gives every pixel a sample and a minimal distance.
    FILLING_FRAMES = 20
    NEVER = 255  # a T that no draw reaches
    SAMPLES_PER_LOOK = 5  # between looks at whether a search can stop
    TILES_AHEAD = 4  # how far ahead the samples are prefetched


cdef struct Parameters:
    # The paper's, in the forms that the loops use.
    Py_ssize_t samples, median_radius
    uint8_t min_matches, t_lower, t_upper
    uint16_t r_lower, r_step  # in 64ths, and in 32768ths
    uint16_t r_to_sum, r_to_sum_factor  # R times the first, in 32768ths, times the second is R N / R_scale
    uint8_t t_rise, t_fall  # whole steps of T
    double rise_chance, fall_chance  # of those steps, at a mean distance of 1


cdef Parameters parameters_of(settings) except *:
    cdef Parameters made
    if not (0 < settings.samples <= MOST_SAMPLES and 0 <= settings.median_radius <= LARGEST_MEDIAN_RADIUS):
        raise ValueError("the number of samples or the median's radius is out of range")
    made.samples, made.median_radius = settings.samples, settings.median_radius
    made.min_matches, made.t_lower, made.t_upper = settings.min_matches, settings.t_lower, settings.t_upper
    made.r_lower, made.r_step = settings.r_lower << R_BITS, int(32768 * settings.r_step)
    to_sum = int((32768 >> R_BITS) * settings.samples / settings.r_scale)
    made.r_to_sum_factor = to_sum // 32768 + 1
    made.r_to_sum = to_sum // made.r_to_sum_factor
    made.t_rise, made.t_fall = <int>math.ceil(settings.t_inc), <int>math.ceil(settings.t_dec)
    made.rise_chance = settings.t_inc / max(made.t_rise, 1)
    made.fall_chance = settings.t_dec / max(made.t_fall, 1)
    return made


cdef struct Controls:
    uint16_t[TILE] threshold  # R
    uint16_t[TILE] distance_sum  # of D, so N times the mean minimal distance
    uint8_t[TILE] period  # T


cdef struct Draw:
    uint8_t period  # a pixel whose T is at most this is updated: a chance of 1 / T
    uint8_t slot  # the sample to replace
    uint8_t neighbour  # 0 to 7
    uint16_t rise_sum, fall_sum  # T takes a step in the pixels whose sum of distances is at most this
    uint8_t filling  # 255 if foreground is updated too


cdef inline Draw draw_for(uint64_t key, const Parameters* parameters) noexcept nogil:
    key = mixed(spaced(key))
    cdef uint32_t first = <uint16_t>key + 1, second = <uint16_t>(key >> 16) + 1
    cdef uint32_t most = min(0x10000U * <uint32_t>parameters.samples // second, 0xFFFFU)
    return Draw(
        min(0x10000U // first, <uint32_t>parameters.t_upper),
        <uint32_t><uint16_t>(key >> 32) * parameters.samples >> 16,
        key >> 61,
        <uint16_t>(most * parameters.rise_chance),
        <uint16_t>(most * parameters.fall_chance),
        0,
    )


cdef inline pair with_sample(
    pair found, pair now, const Sample* sample, size_t lane, vec enough
) noexcept nogil:
    cdef vec by_value = v_distance(now.first, v_load(&sample.value[lane]))
    cdef vec distance = v_add_sat(by_value, v_distance(now.second, v_load(&sample.gradient[lane])))
    return pair(v_min(found.first, distance), v_sub(found.second, v_at_least(enough, distance)))  # 255 is -1


cdef inline pair search(
    const Sample* pixels, const Sample* samples, size_t lane, vec enough, Parameters given, bint to_the_end
) noexcept nogil:
    """The least distance, and how many are within `enough`. It may stop once every lane has its matches."""
    cdef pair found = pair(v_all(255), v_all(0))
    cdef pair now = pair(v_load(&pixels.value[lane]), v_load(&pixels.gradient[lane]))
    cdef const Sample* end = samples + given.samples
    cdef Py_ssize_t k
    while samples + SAMPLES_PER_LOOK <= end:
        for k in range(SAMPLES_PER_LOOK):
            found = with_sample(found, now, samples + k, lane, enough)
        if not to_the_end and not v_any(v_sub_sat(v_all(given.min_matches), found.second)):
            return found
        samples += SAMPLES_PER_LOOK
    for k in range(end - samples):
        found = with_sample(found, now, samples + k, lane, enough)
    return found


cdef inline void store_where(uint8_t* target, vec where, vec a) noexcept nogil:
    v_store(target, v_select(where, a, v_load(target)))


cdef inline void replace_sample(Sample* sample, const Sample* now, Py_ssize_t lane, vec where) noexcept nogil:
    store_where(&sample.value[lane], where, v_load(&now.value[lane]))
    store_where(&sample.gradient[lane], where, v_load(&now.gradient[lane]))


cdef inline void replace_distance(uint8_t* slot, uint16_t* total, vec where, vec distance) noexcept nogil:
    cdef vec old = v_load(slot), new = v_select(where, distance, old)
    v_store(slot, new)
    w_store(total, w_sub(w_add(w_load(total), v_widen(new)), v_widen(old)))


cdef inline void steer_threshold(Controls* controls, Py_ssize_t lane, Parameters given) noexcept nogil:
    """R falls if it is above R_scale times the mean distance, and otherwise rises."""
    cdef wide threshold = w_load(&controls.threshold[lane]), step = w_fraction(threshold, given.r_step)
    cdef wide as_sum = w_times(w_fraction(threshold, given.r_to_sum), given.r_to_sum_factor)
    cdef wide fall = w_and(w_greater(as_sum, w_load(&controls.distance_sum[lane])), w_add(step, step))
    threshold = w_max(w_sub(w_add(threshold, step), fall), w_all(given.r_lower))
    w_store(&controls.threshold[lane], w_min(threshold, w_all(R_UPPER << R_BITS)))


cdef inline void steer_period(
    Controls* controls, Py_ssize_t lane, vec background, Draw draw, Parameters given
) noexcept nogil:
    """T moves by whole steps, with the paper's fractions as their chances, which spares a division.

    A mean distance below 1 counts as 1.
    """
    cdef wide total = w_max(w_load(&controls.distance_sum[lane]), w_all(given.samples))
    cdef vec may_rise = v_equal(w_narrow(w_sub_sat(total, w_all(draw.rise_sum))), v_all(0))
    cdef vec may_fall = v_equal(w_narrow(w_sub_sat(total, w_all(draw.fall_sum))), v_all(0))
    cdef vec period = v_load(&controls.period[lane])
    cdef vec fallen = v_sub_sat(period, v_and(may_fall, v_all(given.t_fall)))
    period = v_select(background, fallen, v_add_sat(period, v_and(may_rise, v_all(given.t_rise))))
    v_store(&controls.period[lane], v_min(v_max(period, v_all(given.t_lower)), v_all(given.t_upper)))


cdef struct Tile:
    const Sample* now
    Sample* samples
    uint8_t* distances  # D
    Controls* controls
    uint8_t* spreading  # T where the pixel is background, else NEVER
    uint8_t* foreground  # of any channel


cdef inline Tile next_tile(Tile tile, Py_ssize_t samples) noexcept nogil:
    return Tile(
        tile.now + 1, tile.samples + samples, tile.distances + samples * TILE,
        tile.controls + 1, tile.spreading + TILE, tile.foreground + TILE,
    )


cdef inline void fetch_ahead(Tile tile, Draw draw, Parameters given, bint learning) noexcept nogil:
    """A model seldom fits the cache, and the CPU cannot guess how much of each tile is needed."""
    cdef const Sample* samples = tile.samples + TILES_AHEAD * given.samples
    cdef Py_ssize_t k
    for k in range(SAMPLES_PER_LOOK):
        prefetch(samples + k)
    if learning and draw.period >= given.t_lower:
        prefetch(tile.distances + (TILES_AHEAD * given.samples + draw.slot) * TILE)
        for k in range(SAMPLES_PER_LOOK, given.samples):
            prefetch(samples + k)


cdef inline void segment_lanes(
    Tile tile, Py_ssize_t lane, Draw draw, Parameters given, bint learning
) noexcept nogil:
    cdef Controls* controls = tile.controls
    cdef vec enough = w_narrow(w_shift_right(w_sub(w_load(&controls.threshold[lane]), w_all(1)), R_BITS))
    cdef vec period = v_load(&controls.period[lane]), chosen = v_at_least(v_all(draw.period), period)
    cdef bint updating = learning and v_any(chosen)  # only an update needs the true least distance
    cdef pair found = search(tile.now, tile.samples, lane, enough, given, updating)
    cdef vec background = v_at_least(found.second, v_all(given.min_matches))
    cdef vec foreground = v_xor(background, v_all(255))
    v_store(tile.foreground + lane, v_or(v_load(tile.foreground + lane), foreground))
    if updating:
        chosen = v_and(chosen, v_or(background, v_all(draw.filling)))
        replace_sample(tile.samples + draw.slot, tile.now, lane, chosen)
        replace_distance(
            tile.distances + draw.slot * TILE + lane, &controls.distance_sum[lane], chosen, found.first
        )
    if learning:
        v_store(tile.spreading + lane, v_or(period, foreground))
        steer_threshold(controls, lane, given)
        steer_period(controls, lane, background, draw, given)


@cython.final
cdef class Pbas:
    """Starts from one frame. Then for each: `segment` all rows, `finish` all, and if learning, `advance`.

    Within `segment`, and within `finish`, threads may take separate bands of rows at once.
    """

    cdef Memory memory
    cdef Features features
    cdef Parameters given
    cdef Py_ssize_t tiles  # in a channel
    cdef uint64_t frame
    cdef Sample* samples  # each tile's together
    cdef uint8_t* distances
    cdef Controls* controls
    cdef Plane[MOST_CHANNELS] spreading
    cdef Plane foreground

    @staticmethod
    def bytes_needed(width, height, colour, samples):
        """The size of a model, nearly all of it samples and their distances."""
        tiles = (MOST_CHANNELS if colour else 1) * height * (round_up(width, TILE) // TILE)
        return tiles * (samples * (sizeof(Sample) + TILE) + sizeof(Controls))

    def __cinit__(self, tuple planes not None, settings):
        height, width = planes[0].shape[:2]
        self.given = parameters_of(settings)
        self.memory = Memory()
        self.features = Features(width, height, len(planes) > 1 or planes[0].ndim > 2, settings.alpha)
        self.tiles = self.features.height * self.features.across
        cdef int64_t tiles = self.features.channels * self.tiles
        self.samples = <Sample*>self.memory.streamed(tiles * self.given.samples * sizeof(Sample))
        self.distances = <uint8_t*>self.memory.streamed(tiles * self.given.samples * TILE)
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
        cdef Py_ssize_t channel, tile, i, count = self.given.samples
        self.features.observe(picture, rows, 0, self.features.height)
        for channel in range(self.features.channels):
            self.features.weights[channel] = self.features.right_weight(channel)
        self.features.observe(picture, rows, 0, self.features.height)
        for tile in range(self.features.channels * self.tiles):
            for i in range(count):
                self.samples[tile * count + i] = self.features.tiles[tile]
            memset(self.distances + tile * count * TILE, 0, count * TILE)
            for i in range(TILE):
                self.controls[tile].threshold[i] = self.given.r_lower
                self.controls[tile].period[i] = self.given.t_lower

    cdef inline Draw draw(self, Py_ssize_t line, bint for_neighbour) noexcept nogil:
        return draw_for(self.frame << 32 | <uint64_t>line << 1 | for_neighbour, &self.given)

    cdef void segment_row(self, Py_ssize_t channel, Py_ssize_t y, bint learning) noexcept nogil:
        cdef Py_ssize_t line = channel * self.features.height + y, first = line * self.features.across
        cdef Py_ssize_t i, part
        cdef Parameters given = self.given
        cdef Draw draw = self.draw(line, False)
        if self.frame < FILLING_FRAMES:
            draw.period, draw.slot, draw.filling = given.t_upper, self.frame % given.samples, 255
        cdef uint8_t* spreading = row_of(self.spreading[channel], y)
        cdef Tile tile = Tile(
            self.features.tiles + first, self.samples + first * given.samples,
            self.distances + first * given.samples * TILE, self.controls + first,
            spreading, row_of(self.foreground, y),
        )
        for i in range(self.features.across):
            fetch_ahead(tile, draw, given, learning)
            for part in range(TILE // LANES):
                segment_lanes(tile, part * LANES, draw, given, learning)
            tile = next_tile(tile, given.samples)
        spreading[self.features.width] = NEVER

    cdef void spread_to_row(self, Py_ssize_t channel, Py_ssize_t y) noexcept nogil:
        """Each pixel looks at one neighbour, and takes in its own value if that neighbour says so."""
        cdef Py_ssize_t line = channel * self.features.height + y, first = line * self.features.across
        cdef Py_ssize_t i, part, count = self.given.samples
        cdef Draw draw = self.draw(line, True)
        cdef Py_ssize_t cell = draw.neighbour + (draw.neighbour >= 4)  # of the 3x3, without its centre
        cdef const uint8_t* periods = row_of(self.spreading[channel], y + cell // 3 - 1) + cell % 3 - 1
        cdef Sample* samples = self.samples + first * count + draw.slot
        cdef const Sample* now = self.features.tiles + first
        cdef vec chosen
        if draw.period < self.given.t_lower:
            return
        for i in range(self.features.across):
            for part in range(TILE // LANES):
                chosen = v_at_least(v_all(draw.period), v_load(periods + i * TILE + part * LANES))
                replace_sample(samples + i * count, now + i, part * LANES, chosen)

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
            box_median(self.foreground, target, self.given.median_radius, top, bottom)
            for channel in range(self.features.channels if learning else 0):
                for y in range(top, bottom):
                    self.spread_to_row(channel, y)

    def advance(self):
        cdef Py_ssize_t channel, count = self.tiles * self.given.samples
        self.frame += 1
        with nogil:
            for channel in range(self.features.channels):
                self.features.follow_weight(channel, self.samples + channel * count, count)
