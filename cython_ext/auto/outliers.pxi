# The cheap tests that decide what is worth more work: which cells differ by more than PBAS's threshold, and
# which tiles hold enough of them for the network to look at.

cdef enum:
    TILE_WIDTH = 32  # cells; the widest vector
    TILE_HEIGHT = 8  # cells; one cell of the network's coarsest level
    TILE_REACH = 3  # cells; what is this near to a tile makes it active, so that no outline is cut
    MOST_TILES = (MOST_CELLS // TILE_WIDTH) * (MOST_CELLS // TILE_HEIGHT)
    GROSS_BITS = 2  # a gross outlier is over four times its threshold
    USUAL_SENSITIVITY = 16  # sensitivity is in 16ths
    # In PBAS's median distances: what two frames of Gaussian noise hardly ever differ by.
    LUMA_GAP_PER_NOISE = 14
    CHROMA_GAP_PER_NOISE = 4
    PATCH_DIVISOR = 3  # a patch's mean has so much less noise than a cell, with room for correlation
    ROUNDING_NOISE = 3  # 16ths of a level; whole distances understate faint noise by about this
    MOST_NOISE_GAP = 20  # levels; more than this is never put down to noise
    LEAST_PATCH_GAP = 2  # levels


cdef struct Tiles:
    int across, count
    uint8_t[MOST_TILES] is_active


cdef inline vec amplified(vec difference, uint8_t sensitivity) noexcept nogil:
    return difference if sensitivity == USUAL_SENSITIVITY else scaled(difference, sensitivity, 4)


cdef inline pair grade(vec distance, vec threshold) noexcept nogil:
    """Not 0 where the distance is over the threshold, and the same for twice the threshold."""
    cdef vec excess = v_sub_sat(distance, threshold)
    return pair(excess, v_sub_sat(excess, threshold))


cdef inline int32_t noise_gap(int32_t noise, int32_t factor) noexcept nogil:
    return min(factor * (noise + ROUNDING_NOISE) // 16, <int32_t>MOST_NOISE_GAP)


@cython.final
cdef class Outliers:
    cdef Cells cells
    cdef uint8_t* weak  # 255 where the luma's or the chroma's distance is over its threshold
    cdef uint8_t* significant  # 255 where it is over twice that, or is weak beside another weak cell
    cdef bint has_gross  # whether some cell is far from PBAS's samples, whatever the network says of it

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        self.cells = cells_for(width, height)
        self.weak, self.significant = new_layer(memory, self.cells), new_layer(memory, self.cells)

    cdef inline void mark(
        self, Py_ssize_t at, pair by_luma, pair by_chroma, const uint8_t* unseen
    ) noexcept nogil:
        cdef vec is_within = v_equal(v_or(by_luma.first, by_chroma.first), v_all(0))
        v_store(self.weak + at, v_xor(v_or(is_within, v_load(unseen + at)), v_all(255)))
        v_store(self.significant + at, v_or(by_luma.second, by_chroma.second))

    cdef bint drop_lone(self) noexcept nogil:
        """Completes `significant`, and says whether any cell is."""
        weak, significant = self.weak, self.significant
        cdef Py_ssize_t i, at, stride = self.cells.stride
        cdef vec support, found = v_all(0)
        for i in range(self.cells.vectors):
            at = i * LANES
            support = v_or(v_load(significant + at), v_or(v_load(weak + at + 1), v_load(weak + at + stride)))
            v_store(significant + at, v_and_not(v_load(weak + at), v_equal(support, v_all(0))))
            found = v_or(found, v_load(significant + at))
        return v_any(found)

    cdef void from_background(
        self, SmallPbas pbas, const uint8_t* unseen, uint8_t sensitivity
    ) noexcept nogil:
        """The cells that are far from PBAS's samples."""
        luma, luma_limit = pbas.distance[0], pbas.threshold[0]
        chroma, chroma_limit = pbas.distance[1], pbas.threshold[1]
        cdef Py_ssize_t i, at
        cdef pair by_luma, by_chroma
        cdef vec shrunk, gross = v_all(0)
        for i in range(self.cells.vectors):
            at = i * LANES
            by_luma = grade(amplified(v_load(luma + at), sensitivity), v_load(luma_limit + at))
            by_chroma = grade(amplified(v_load(chroma + at), sensitivity), v_load(chroma_limit + at))
            self.mark(at, by_luma, by_chroma, unseen)
            shrunk = v_shift_right(v_and(v_load(luma + at), v_load(self.weak + at)), GROSS_BITS)
            gross = v_or(gross, v_sub_sat(shrunk, v_load(luma_limit + at)))
        self.has_gross = v_any(gross)
        self.drop_lone()

    cdef bint from_frame(
        self, Colours seen, Colours other, SmallPbas pbas, const uint8_t* unseen, uint8_t sensitivity
    ) noexcept nogil:
        """The cells that are further from another frame's than noise explains. Says if any is significant."""
        luma_limit, chroma_limit = pbas.threshold[0], pbas.threshold[1]
        cdef vec luma_noise = v_all(noise_gap(pbas.noise[0], LUMA_GAP_PER_NOISE))
        cdef vec chroma_noise = v_all(noise_gap(pbas.noise[1], CHROMA_GAP_PER_NOISE))
        cdef Py_ssize_t i, at
        cdef bint has_colour = pbas.channels > 1
        cdef pair by_luma, by_chroma = pair(v_all(0), v_all(0))
        cdef vec gap
        for i in range(self.cells.vectors):
            at = i * LANES
            gap = amplified(gap_at(seen, other, 0, at), sensitivity)
            by_luma = grade(gap, v_max(v_load(luma_limit + at), luma_noise))
            if has_colour:
                gap = v_add_sat(gap_at(seen, other, 1, at), gap_at(seen, other, 2, at))
                by_chroma = grade(amplified(gap, sensitivity), v_max(v_load(chroma_limit + at), chroma_noise))
            self.mark(at, by_luma, by_chroma, unseen)
        return self.drop_lone()

    cdef void find_tiles(self, const uint8_t* foreground, Tiles* tiles) noexcept nogil:
        """A tile is active near a significant cell, or near the last frame's foreground."""
        cdef Py_ssize_t tile, y, i, at, start
        cdef vec found
        for tile in range(tiles.count):
            found, start = v_all(0), tile_start(self.cells, tiles, tile)
            for y in range(-TILE_REACH, TILE_HEIGHT + TILE_REACH):
                for i in range(TILE_WIDTH // LANES):
                    at = start + y * self.cells.stride + i * LANES
                    found = v_or(found, v_load(foreground + at))
                    found = v_or(found, v_load(self.significant + at - TILE_REACH))
                    found = v_or(found, v_load(self.significant + at + TILE_REACH))
            tiles.is_active[tile] = v_any(found)


cdef bint any_patch_differs(
    Cells cells, View view, const uint8_t* luma, const int32_t* other_sums, int32_t noise, uint8_t sensitivity
) noexcept nogil:
    """Something large may be too faint to show in single cells."""
    cdef int32_t[MOST_PATCHES] sums
    cdef int32_t limit = max(noise_gap(noise, LUMA_GAP_PER_NOISE) // PATCH_DIVISOR, <int32_t>LEAST_PATCH_GAP)
    cdef Py_ssize_t patch
    limit = limit * PATCH_SAMPLES * USUAL_SENSITIVITY // sensitivity
    sum_patches(cells, luma, sums)
    for patch in range(cells.patches):
        if abs(sums[patch] - other_sums[patch]) > limit and not view.hidden[patch]:
            return True
    return False


cdef inline vec gap_at(Colours one, Colours other, int channel, Py_ssize_t at) noexcept nogil:
    return v_distance(v_load(one.layers[channel] + at), v_load(other.layers[channel] + at))


cdef inline Point tile_corner(const Tiles* tiles, int tile) noexcept nogil:
    return Point(tile % tiles.across * TILE_WIDTH, tile // tiles.across * TILE_HEIGHT)


cdef inline Py_ssize_t tile_start(Cells cells, const Tiles* tiles, int tile) noexcept nogil:
    cdef Point corner = tile_corner(tiles, tile)
    return cell_at(cells, corner.x, corner.y)
