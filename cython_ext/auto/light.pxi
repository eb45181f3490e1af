# The light: a gain and a colour cast for each patch, which turn the background into what is seen now.
#
# Light changes smoothly and leaves keypoints where they were, while an object has edges. So a patch's light
# is accepted if LFBBM+ finds its keypoints in place, if it changed like the rest, or if it can be reached
# from such a patch without crossing a new edge. The others hold objects, and borrow from their neighbours.

cdef enum:
    UNIT_GAIN = 256  # gains are in 256ths
    MOST_GAIN = 8 * UNIT_GAIN - 8  # the most that the 16-bit products hold
    NO_CAST = 16 * NEUTRAL  # casts are in 16ths of a level, as they tint mid-grey
    MOST_CAST = 16 * 100  # likewise
    CLIPPED = 250  # a level that may stand for anything brighter
    DARK_LEVEL = 2  # a patch this dark says no more about the gain than the last frame did

    FEWEST_ACCEPTED = 8  # patches, to measure the common change from those alone
    GAIN_DRIFT_PERCENT = 4  # from one frame to the next
    GAIN_SLOPE_PERCENT = 15  # from one patch to the next
    CAST_SLOPE = 5 * 16  # the change of cast that counts as none, in either case
    BORROWING_REACH = 3  # in patches


cdef enum Fit:
    HAS_NEW_EDGES, FITS, ACCEPTED


cdef struct Lighting:
    int32_t* gain
    int32_t* u_cast
    int32_t* v_cast


cdef struct Sums:
    int32_t* channels[CHANNELS]
    int32_t* usable  # the luma of the cells that are seen, and not clipped


cdef Lighting new_lighting(Memory memory, Cells cells) except *:
    return Lighting(
        new_patch_values(memory, cells, UNIT_GAIN),
        new_patch_values(memory, cells, NO_CAST),
        new_patch_values(memory, cells, NO_CAST),
    )


cdef Sums new_sums(Memory memory, Cells cells) except *:
    cdef Sums sums
    cdef int channel
    for channel in range(CHANNELS):
        sums.channels[channel] = new_patch_values(memory, cells, NEUTRAL * PATCH_SAMPLES)
    sums.usable = new_patch_values(memory, cells)
    return sums


cdef void add_up(
    Cells cells, Colours colours, int channels, const uint8_t* usable, Sums sums
) noexcept nogil:
    cdef int channel
    for channel in range(channels):
        sum_patches(cells, colours.layers[channel], sums.channels[channel])
    sum_patches_where(cells, colours.layers[0], usable, sums.usable)


cdef inline bint is_alike(
    Lighting one, Py_ssize_t i, Lighting other, Py_ssize_t j, int percent
) noexcept nogil:
    return (
        100 * abs(one.gain[i] - other.gain[j]) <= percent * other.gain[j]
        and abs(one.u_cast[i] - other.u_cast[j]) + abs(one.v_cast[i] - other.v_cast[j]) <= CAST_SLOPE
    )


cdef inline int32_t cast_for(Sums seen, Sums known, int channel, Py_ssize_t patch, int gain) noexcept nogil:
    """What is left of a patch's U or V once the background's is scaled by the gain, over its brightness."""
    cdef int32_t grey = NEUTRAL * PATCH_SAMPLES
    cdef int32_t left = seen.channels[channel][patch] - grey
    left -= (known.channels[channel][patch] - grey) * gain // UNIT_GAIN
    cdef int32_t brightness = seen.channels[0][patch] + 16 * PATCH_SAMPLES
    return NO_CAST + clamp(left * NO_CAST // brightness, -MOST_CAST, MOST_CAST)


@cython.final
cdef class Light:
    cdef Cells cells
    cdef Lighting lighting, measured
    cdef Sums seen, known
    cdef Misfit misfit
    cdef int32_t* fits
    cdef int32_t* queue  # the patches that are accepted
    cdef Py_ssize_t accepted
    cdef uint8_t* usable

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        cdef Cells cells = cells_for(width, height)
        self.cells, self.misfit = cells, Misfit(memory, width, height)
        self.lighting, self.measured = new_lighting(memory, cells), new_lighting(memory, cells)
        self.seen, self.known = new_sums(memory, cells), new_sums(memory, cells)
        self.fits, self.queue = new_patch_values(memory, cells), new_patch_values(memory, cells)
        self.usable = new_layer(memory, cells)

    cdef int32_t median_gain(self) noexcept nogil:
        cdef int32_t[MOST_GAIN + 1] counts
        cdef int32_t total = 0
        cdef Py_ssize_t patch
        memset(counts, 0, sizeof(counts))
        for patch in range(self.cells.patches):
            counts[self.lighting.gain[patch]] += self.seen.usable[patch] > 0
            total += self.seen.usable[patch] > 0
        return (median_of(counts, total) + 8) // 16 if total else UNIT_GAIN

    cdef void measure(self, Colours seen, Colours known, int channels, const uint8_t* unseen) noexcept nogil:
        """The light that would give each patch its mean colour."""
        cdef uint8_t* usable = self.usable
        cdef Py_ssize_t i
        cdef int32_t gain, steady = DARK_LEVEL * PATCH_SAMPLES
        for i in range(self.cells.vectors):
            level = v_or(v_load(seen.layers[0] + i * LANES), v_load(unseen + i * LANES))
            v_store(usable + i * LANES, v_at_least(v_all(CLIPPED), level))
        add_up(self.cells, seen, channels, usable, self.seen)
        add_up(self.cells, known, channels, usable, self.known)
        for i in range(self.cells.patches):
            gain = self.seen.usable[i] * UNIT_GAIN + steady * self.lighting.gain[i]
            gain = 2 * gain // (self.known.usable[i] + steady)
            self.measured.gain[i] = gain = min((gain + 1) // 2, <int32_t>MOST_GAIN)
            if channels > 1:
                self.measured.u_cast[i] = cast_for(self.seen, self.known, 1, i, gain)
                self.measured.v_cast[i] = cast_for(self.seen, self.known, 2, i, gain)

    cdef void fit(
        self, const uint8_t* seen_detail, const uint8_t* known_detail, KeypointBackground keypoints
    ) noexcept nogil:
        """Follows the measured light wherever it can be accepted."""
        self.misfit.measure(seen_detail, known_detail, self.measured.gain)
        self.accept_by_keypoints(keypoints)
        self.accept_common_change()
        self.accept_slopes()
        self.fill_in()
        drop_outliers(self.cells, self.measured.gain, self.lighting.gain)
        drop_outliers(self.cells, self.measured.u_cast, self.lighting.u_cast)
        drop_outliers(self.cells, self.measured.v_cast, self.lighting.v_cast)

    cdef inline void accept(self, Py_ssize_t patch) noexcept nogil:
        self.fits[patch], self.queue[self.accepted] = ACCEPTED, patch
        self.accepted += 1

    cdef void accept_by_keypoints(self, KeypointBackground keypoints) noexcept nogil:
        cdef Py_ssize_t patch
        self.accepted = 0
        for patch in range(self.cells.patches):
            self.fits[patch] = HAS_NEW_EDGES
            if self.seen.usable[patch] and self.misfit.is_tolerable(patch, self.measured.gain[patch]):
                self.fits[patch] = FITS
                if keypoints.votes[patch] > 0 and not keypoints.is_dynamic[patch]:
                    self.accept(patch)

    cdef void accept_common_change(self) noexcept nogil:
        cdef int32_t gain, change = self.common_change()
        cdef Py_ssize_t patch
        for patch in range(self.cells.patches):
            gain = (self.lighting.gain[patch] * change + UNIT_GAIN // 2) // UNIT_GAIN
            self.lighting.gain[patch] = clamp(gain, 1, MOST_GAIN)
            if self.fits[patch] == FITS:
                if is_alike(self.measured, patch, self.lighting, patch, GAIN_DRIFT_PERCENT):
                    self.accept(patch)

    cdef int32_t common_change(self) noexcept nogil:
        """The median factor by which the gain changed since the last frame, by the best patches to hand."""
        cdef int32_t[4 * UNIT_GAIN] counts
        cdef int32_t total = 0, needed = ACCEPTED if self.accepted >= FEWEST_ACCEPTED else FITS, change
        cdef Py_ssize_t patch
        memset(counts, 0, sizeof(counts))
        for patch in range(self.cells.patches):
            if self.fits[patch] >= needed:
                change = self.measured.gain[patch] * UNIT_GAIN // max(self.lighting.gain[patch], 1)
                counts[min(change, 4 * UNIT_GAIN - 1)] += 1
                total += 1
        return (median_of(counts, total) + 8) // 16 if total else UNIT_GAIN

    cdef void accept_slopes(self) noexcept nogil:
        cdef int32_t[4] neighbours
        cdef int32_t patch, other
        cdef Py_ssize_t done = 0, side
        while done < self.accepted < self.cells.patches:
            patch = self.queue[done]
            done += 1
            find_neighbours(self.cells, patch, neighbours)
            for side in range(4):
                other = neighbours[side]
                if self.fits[other] == FITS:
                    if is_alike(self.measured, other, self.measured, patch, GAIN_SLOPE_PERCENT):
                        self.accept(other)

    cdef void fill_in(self) noexcept nogil:
        """Replaces what was measured in the other patches, ring by ring. Further in, the old light stands."""
        cdef Py_ssize_t patch, i, count, _ring
        for _ring in range(BORROWING_REACH):
            count = 0
            for patch in range(self.cells.patches):
                if self.fits[patch] != ACCEPTED and self.borrow_light(patch):
                    self.queue[count] = patch
                    count += 1
            for i in range(count):
                self.fits[self.queue[i]] = ACCEPTED
        for patch in range(self.cells.patches):
            if self.fits[patch] != ACCEPTED:
                self.measured.gain[patch] = self.lighting.gain[patch]
                self.measured.u_cast[patch] = self.lighting.u_cast[patch]
                self.measured.v_cast[patch] = self.lighting.v_cast[patch]

    cdef bint borrow_light(self, int32_t patch) noexcept nogil:
        cdef int32_t[4] neighbours
        cdef int32_t gain = 0, u_cast = 0, v_cast = 0, count = 0, side, other
        find_neighbours(self.cells, patch, neighbours)
        for side in range(4):
            other = neighbours[side]
            if self.fits[other] == ACCEPTED:
                gain += self.measured.gain[other]
                u_cast += self.measured.u_cast[other]
                v_cast += self.measured.v_cast[other]
                count += 1
        if count:
            self.measured.gain[patch] = gain // count
            self.measured.u_cast[patch], self.measured.v_cast[patch] = u_cast // count, v_cast // count
        return count
