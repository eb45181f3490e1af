# The light: a gain and a colour cast for each patch, which turn the background into what is seen now.
#
# Light changes smoothly and keeps the detail under it, while an object has edges. So a patch is believed
# if its detail is still there, or if it can be reached from such a patch without crossing a new edge.
# The other patches, which hold objects, take their light from their neighbours.

cdef enum:
    UNIT_GAIN = 256
    MOST_GAIN = 8 * UNIT_GAIN - 8
    NO_CAST = 16 * NEUTRAL  # casts are in 16ths of a level
    MOST_CAST = 16 * 100
    CLIPPED = 250  # a level that may stand for anything brighter
    DARK_LEVEL = 4  # added to both sides of a ratio, to steady it

    # Misfit and texture are sums of squared detail. These three add up to the misfit that a patch may have.
    MISFIT_FLOOR = 3 * PATCH_SAMPLES
    MISFIT_PER_USUAL = 2
    TEXTURE_PER_MISFIT = 10
    MISFIT_MILLISECONDS = 3000
    WITNESS_TEXTURE = 6 * PATCH_SAMPLES
    WITNESS_MISFIT_PERCENT = 40
    FEWEST_WITNESSES = 8

    GAIN_DRIFT_PERCENT = 4  # from one frame to the next
    GAIN_SLOPE_PERCENT = 15  # from one patch to the next
    CAST_SLOPE = 5 * 16
    FILL_REACH = 3  # in patches


cdef enum Verdict:
    HAS_NEW_EDGES, FITS, BELIEVED


cdef struct Lighting:
    int32_t* gain
    int32_t* u_cast
    int32_t* v_cast


cdef Lighting new_lighting(Memory memory, Cells cells) except *:
    return Lighting(
        new_patch_values(memory, cells, UNIT_GAIN),
        new_patch_values(memory, cells, NO_CAST),
        new_patch_values(memory, cells, NO_CAST),
    )


cdef inline bint is_alike(Lighting one, Py_ssize_t i, Lighting other, Py_ssize_t j, int percent) noexcept nogil:
    return (
        100 * abs(one.gain[i] - other.gain[j]) <= percent * other.gain[j]
        and abs(one.u_cast[i] - other.u_cast[j]) + abs(one.v_cast[i] - other.v_cast[j]) <= CAST_SLOPE
    )


cdef inline uint16_t square_of(int16_t detail) noexcept nogil:
    cdef int16_t most = 127  # so that the squares of a patch's column add up within 16 bits
    detail = min(max(detail, <int16_t>-most), most)
    return detail * detail


cdef void compare_detail(
    Cells cells, const uint8_t* seen, const uint8_t* known, const int32_t* gain, int32_t* misfit, int32_t* texture
) noexcept nogil:
    """For each patch, the detail that its gain does not explain, and the detail that it should have."""
    cdef int16_t[LONGEST_ROW] gains
    cdef uint16_t[LONGEST_ROW] misfits, textures
    cdef Py_ssize_t row, x, y, at, length = cells.across * PATCH
    cdef int16_t expected
    for row in range(cells.down):
        for x in range(cells.across):
            for y in range(PATCH):
                gains[x * PATCH + y] = gain[row * cells.across + x] >> 3
        memset(misfits, 0, sizeof(misfits))
        memset(textures, 0, sizeof(textures))
        for y in range(PATCH_ROWS):
            at = cell_at(cells, 0, row * PATCH + 2 * y)
            for x in range(length):
                expected = <int16_t>((known[at + x] - NEUTRAL) * gains[x] + 16) >> 5
                misfits[x] += square_of(seen[at + x] - NEUTRAL - expected)
                textures[x] += square_of(expected)
        add_up_columns(misfits, misfit + row * cells.across, cells.across)
        add_up_columns(textures, texture + row * cells.across, cells.across)


@cython.final
cdef class Light:
    cdef Cells cells
    cdef Lighting lighting, measured
    cdef int32_t* sums[2][CHANNELS]  # of what is seen, and of the background
    cdef int32_t* levels
    cdef int32_t* misfit
    cdef int32_t* usual_misfit
    cdef int32_t* texture
    cdef int32_t* verdicts
    cdef int32_t* believed  # a queue of patches
    cdef Py_ssize_t witnesses
    cdef int32_t typical_gain
    cdef uint8_t* everywhere
    cdef uint8_t* unclipped

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        cdef Cells cells = cells_for(width, height)
        self.cells, self.typical_gain = cells, UNIT_GAIN
        self.lighting, self.measured = new_lighting(memory, cells), new_lighting(memory, cells)
        cdef int i
        for i in range(2 * CHANNELS):
            self.sums[i % 2][i // 2] = new_patch_values(memory, cells, NEUTRAL * PATCH_SAMPLES)
        self.misfit, self.texture = new_patch_values(memory, cells), new_patch_values(memory, cells)
        self.levels = new_patch_values(memory, cells)
        self.usual_misfit = new_patch_values(memory, cells, 7 * MISFIT_FLOOR)
        self.verdicts, self.believed = new_patch_values(memory, cells), new_patch_values(memory, cells)
        self.everywhere, self.unclipped = new_layer(memory, cells), new_layer(memory, cells)
        memset(self.everywhere, 255, cells.size)

    cdef void measure(self, Colours seen, Colours base, int channels) noexcept nogil:
        """The light that would give each patch its mean colour."""
        cdef Py_ssize_t i, channel
        cdef const uint8_t* luma = seen.layers[0]
        cdef uint8_t* unclipped = self.unclipped
        for i in range(self.cells.vectors):
            v_store(unclipped + i * LANES, v_at_least(v_all(CLIPPED), v_load(luma + i * LANES)))
        sum_patches(self.cells, luma, self.everywhere, self.levels)
        for channel in range(channels):
            where = self.everywhere if channel else unclipped
            sum_patches(self.cells, seen.layers[channel], where, self.sums[0][channel])
            sum_patches(self.cells, base.layers[channel], where, self.sums[1][channel])
        cdef int32_t gain, weight, steady = DARK_LEVEL * PATCH_SAMPLES
        for i in range(self.cells.patches):
            gain = ((self.sums[0][0][i] + steady) * 2 * UNIT_GAIN // (self.sums[1][0][i] + steady) + 1) >> 1
            self.measured.gain[i] = gain = min(gain, <int32_t>MOST_GAIN)
            weight = cast_weight(self.levels[i] // PATCH_SAMPLES)
            self.measured.u_cast[i] = cast_for(self.sums[0][1][i], self.sums[1][1][i], gain, weight)
            self.measured.v_cast[i] = cast_for(self.sums[0][2][i], self.sums[1][2][i], gain, weight)

    cdef void fit(self, const uint8_t* seen_detail, const uint8_t* known_detail, Trust trust) noexcept nogil:
        """Follows the measured light wherever it can be believed."""
        compare_detail(self.cells, seen_detail, known_detail, self.measured.gain, self.misfit, self.texture)
        self.find_witnesses(trust)
        cdef Py_ssize_t patch, count = self.witnesses
        cdef int32_t change = self.common_change()
        for patch in range(self.cells.patches):
            self.lighting.gain[patch] = clamp((self.lighting.gain[patch] * change + UNIT_GAIN // 2) // UNIT_GAIN, 1, MOST_GAIN)
            if self.verdicts[patch] == FITS and is_alike(self.measured, patch, self.lighting, patch, GAIN_DRIFT_PERCENT):
                count = self.believe(patch, count)
        self.fill_in(self.follow_slopes(count))
        drop_outliers(self.cells, self.measured.gain, self.lighting.gain)
        drop_outliers(self.cells, self.measured.u_cast, self.lighting.u_cast)
        drop_outliers(self.cells, self.measured.v_cast, self.lighting.v_cast)
        cdef int32_t total = 0
        for patch in range(self.cells.patches):
            total += self.lighting.gain[patch]
        self.typical_gain = max(total // self.cells.patches, 1)

    cdef inline Py_ssize_t believe(self, Py_ssize_t patch, Py_ssize_t count) noexcept nogil:
        self.verdicts[patch], self.believed[count] = BELIEVED, patch
        return count + 1

    cdef void find_witnesses(self, Trust trust) noexcept nogil:
        """Believes the patches whose background keypoints are in place, or whose texture is."""
        cdef Py_ssize_t patch
        cdef int32_t misfit, texture
        cdef int64_t gain, usual
        self.witnesses = 0
        for patch in range(self.cells.patches):
            misfit, texture = self.misfit[patch], self.texture[patch]
            gain = max(self.measured.gain[patch], <int32_t>UNIT_GAIN)
            usual = self.usual_misfit[patch] * gain * gain >> 16
            self.verdicts[patch] = HAS_NEW_EDGES
            if self.sums[1][0][patch] + self.sums[0][0][patch] == 0:  # all clipped
                continue
            if misfit <= MISFIT_FLOOR + MISFIT_PER_USUAL * usual + texture // TEXTURE_PER_MISFIT:
                self.verdicts[patch] = FITS
                if (X_KEYWIT and trust.votes[patch] > 0 and not trust.is_restless[patch]) or (
                    X_TEXWIT and texture > WITNESS_TEXTURE and 100 * misfit < WITNESS_MISFIT_PERCENT * texture
                ):
                    self.witnesses = self.believe(patch, self.witnesses)

    cdef int32_t common_change(self) noexcept nogil:
        """The median factor by which the gain changed since the last frame, by the best patches to hand."""
        cdef int32_t[4 * UNIT_GAIN] counts
        cdef int32_t total = 0, needed = BELIEVED if self.witnesses >= FEWEST_WITNESSES else FITS, change
        cdef Py_ssize_t patch
        memset(counts, 0, sizeof(counts))
        for patch in range(self.cells.patches):
            if self.verdicts[patch] >= needed:
                change = self.measured.gain[patch] * UNIT_GAIN // max(self.lighting.gain[patch], 1)
                counts[min(change, 4 * UNIT_GAIN - 1)] += 1
                total += 1
        return (median_of(counts, total) + 8) // 16 if total else UNIT_GAIN

    cdef Py_ssize_t follow_slopes(self, Py_ssize_t count) noexcept nogil:
        """Believes whatever the believed patches lead to by gentle slopes. Returns the queue's new length."""
        cdef int32_t[4] neighbours
        cdef int32_t patch, other
        cdef Py_ssize_t done = 0, side
        while done < count < self.cells.patches:
            patch = self.believed[done]
            done += 1
            find_neighbours(self.cells, patch, neighbours)
            for side in range(4):
                other = neighbours[side]
                if self.verdicts[other] == FITS and is_alike(self.measured, other, self.measured, patch, GAIN_SLOPE_PERCENT):
                    count = self.believe(other, count)
        return count

    cdef void fill_in(self, Py_ssize_t count) noexcept nogil:
        """Replaces what was measured in the other patches, ring by ring. Far from any, the old light stands."""
        cdef Py_ssize_t patch, i, start
        for _ in range(FILL_REACH):
            start = count
            for patch in range(self.cells.patches):
                if self.verdicts[patch] != BELIEVED and self.borrow_light(patch):
                    self.believed[count] = patch
                    count += 1
            for i in range(start, count):
                self.verdicts[self.believed[i]] = BELIEVED
        for patch in range(self.cells.patches):
            if self.verdicts[patch] != BELIEVED:
                self.measured.gain[patch] = self.lighting.gain[patch]
                self.measured.u_cast[patch] = self.lighting.u_cast[patch]
                self.measured.v_cast[patch] = self.lighting.v_cast[patch]

    cdef bint borrow_light(self, int32_t patch) noexcept nogil:
        cdef int32_t[4] neighbours
        cdef int32_t gain = 0, u_cast = 0, v_cast = 0, count = 0, side, other
        find_neighbours(self.cells, patch, neighbours)
        for side in range(4):
            other = neighbours[side]
            if self.verdicts[other] == BELIEVED:
                gain += self.measured.gain[other]
                u_cast += self.measured.u_cast[other]
                v_cast += self.measured.v_cast[other]
                count += 1
        if count:
            self.measured.gain[patch] = gain // count
            self.measured.u_cast[patch], self.measured.v_cast[patch] = u_cast // count, v_cast // count
        return count

    cdef void learn(self, const uint8_t* busy, Pace pace) noexcept nogil:
        """Follows the misfit that each patch has when no object is there: that of noise, leaves or water."""
        cdef int32_t[MOST_PATCHES] covered
        cdef int32_t usual, rate = rate_for(pace, MISFIT_MILLISECONDS, 4)
        cdef Py_ssize_t patch
        sum_patches(self.cells, busy, busy, covered)
        for patch in range(self.cells.patches):
            if not covered[patch]:
                usual = self.usual_misfit[patch]
                self.usual_misfit[patch] = approached(usual, min(self.misfit[patch], 3 * usual + MISFIT_FLOOR), rate)


cdef inline int16_t cast_weight(uint8_t luma) noexcept nogil:
    """A cast tints in proportion to brightness. In 32nds."""
    return (luma >> 2) + 4


cdef inline int32_t cast_for(int32_t seen, int32_t known, int32_t gain, int32_t weight) noexcept nogil:
    """What is left of a patch's sum of U or V, once the background's has been scaled by the gain."""
    cdef int32_t left = seen - NEUTRAL * PATCH_SAMPLES - (known - NEUTRAL * PATCH_SAMPLES) * gain // UNIT_GAIN
    return NO_CAST + clamp(left * (16 * 32 // PATCH_SAMPLES) // weight, -MOST_CAST, MOST_CAST)
