# LFBBM+ within `auto`: which keypoints the background has, and in which patches they are steady.
#
# On still things the keypoints come back to the same pixels frame after frame, whatever the light. Where
# they do not, although no object is there, the background is dynamic: leaves, water, rain or noise.

cdef enum:
    EVENT_BLOCK = 6  # pixels, as in the `lfbbm+` mode
    EVENT_SLOTS = 4  # events to a block, on average
    EVENT_ZONE = 3  # pixels; the paper's r
    EVENT_MIN_COUNT = 4  # the paper's T, which is reached by degrees so that a new model is soon of use
    EVENT_MAX_AGE = 35  # updates
    STEADINESS_MILLISECONDS = 4000  # the time constant of the patches' usual counts
    DYNAMIC_PERCENT = 25  # of the keypoints around a patch, those that are strays
    STEADY_AGAIN_PERCENT = 17  # lower, so that a patch does not flap
    STRAYS_EXCUSED = 12  # in 16ths of a keypoint, for each pixel of a cell's side
    RATE_MILLISECONDS = 8000  # the time constant of each cell's rates of keypoints
    KEYPOINT_VALUE = 160  # what one keypoint adds to its cell; one that is a pixel from its place adds half


cdef struct Location:
    int32_t cell, patch


@cython.final
cdef class KeypointBackground:
    cdef Cells cells
    cdef LfbbmPlus model
    # For each keypoint of the frame in hand:
    cdef Points steadied  # where it would be without shake
    cdef Location* locations
    cdef uint8_t* in_place  # 1 if it is exactly at one of the background's positions
    cdef Point* learned
    # For each patch:
    cdef int32_t* votes  # its keypoints that are in place, less those that are not
    cdef int32_t* usual_count  # keypoints away from objects, in 4096ths
    cdef int32_t* usual_strays
    cdef int32_t* is_dynamic
    cdef Py_ssize_t dynamic_patches, steady_keypoints, usual_steady_keypoints
    # For each cell:
    cdef uint8_t* known  # its keypoints that LFBBM+ takes for background
    cdef uint8_t* novel  # its other keypoints
    cdef Mean known_rate, novel_rate

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height, Py_ssize_t capacity):
        self.cells = cells_for(width, height)
        self.model = LfbbmPlus(
            width,
            height,
            block=EVENT_BLOCK,
            slots=EVENT_SLOTS,
            min_count=1,
            max_age=EVENT_MAX_AGE,
            zone=EVENT_ZONE,
            min_neighbours=0,
            fill_neighbours=0,
        )
        self.steadied.at = <Point*>memory.unset(capacity * sizeof(Point))
        self.learned = <Point*>memory.unset((capacity + 1) * sizeof(Point))
        self.locations = <Location*>memory.unset(capacity * sizeof(Location))
        self.in_place = <uint8_t*>memory.unset(capacity)
        self.votes = new_patch_values(memory, self.cells)
        self.usual_count = new_patch_values(memory, self.cells)
        self.usual_strays = new_patch_values(memory, self.cells)
        self.is_dynamic = new_patch_values(memory, self.cells, True)
        self.known, self.novel = new_layer(memory, self.cells), new_layer(memory, self.cells)
        self.known_rate, self.novel_rate = new_mean(memory, self.cells), new_mean(memory, self.cells)

    cdef Py_ssize_t locate(self, Points keypoints, Point offset) noexcept nogil:
        """Makes these the keypoints in hand, and returns how many are in place."""
        cdef Cells cells = self.cells
        cdef Point* steadied = self.steadied.at
        cdef Location* locations = self.locations
        cdef uint8_t* in_place = self.in_place
        cdef int32_t* votes = self.votes
        cdef const uint32_t* confirmed = self.model.confirmed
        cdef uint32_t expired = self.model.expired()
        cdef Py_ssize_t i, x, y, count = 0, stride = self.model.stride
        cdef Py_ssize_t right = min(cells.width << cells.shift, self.model.width) - 1
        cdef Py_ssize_t bottom = min(cells.height << cells.shift, self.model.height) - 1
        cdef bint known
        memset(votes, 0, cells.patches * sizeof(int32_t))
        for i in range(keypoints.count):
            x = clamp(keypoints.at[i].x - offset.x, 0, right)
            y = clamp(keypoints.at[i].y - offset.y, 0, bottom)
            steadied[i] = Point(x, y)
            prefetch(confirmed + y * stride + x)  # for the next loop, so that the waits for memory overlap
            x, y = x >> cells.shift, y >> cells.shift
            locations[i].cell = cell_at(cells, x, y)
            locations[i].patch = <size_t>y // PATCH * cells.across + <size_t>x // PATCH
        for i in range(keypoints.count):
            in_place[i] = known = confirmed[steadied[i].y * stride + steadied[i].x] > expired
            votes[locations[i].patch] += 2 * known - 1
            count += known
        self.steadied.count = keypoints.count
        return count

    cdef void draw(self) noexcept nogil:
        """Fills `known` and `novel` from the keypoints in hand, and counts the steady ones."""
        cdef const Location* locations = self.locations
        cdef const uint8_t* in_place = self.in_place
        cdef const int32_t* is_dynamic = self.is_dynamic
        cdef const uint32_t* pixel
        cdef uint32_t expired = self.model.expired()
        cdef Py_ssize_t i, steady = 0, stride = self.model.stride
        cdef uint8_t* layer
        cdef int value
        memset(self.known, 0, self.cells.size)
        memset(self.novel, 0, self.cells.size)
        for i in range(self.steadied.count):
            layer, value = self.known, KEYPOINT_VALUE
            if not in_place[i]:
                pixel = self.model.confirmed + self.steadied.at[i].y * stride + self.steadied.at[i].x
                if latest_around(pixel, stride, EVENT_ZONE) > expired:
                    value //= 2
                else:
                    layer = self.novel
            layer[locations[i].cell] = min(layer[locations[i].cell] + value, 255)
            steady += in_place[i] > is_dynamic[locations[i].patch]
        self.steady_keypoints = steady

    cdef void learn(self, const uint8_t* occluded) noexcept nogil:
        """Updates LFBBM+ with the keypoints that are on no object, so that one that stops stays novel."""
        cdef const Point* steadied = self.steadied.at
        cdef const Location* locations = self.locations
        cdef Point* learned = self.learned
        cdef Py_ssize_t i, count = 0
        for i in range(self.steadied.count):
            learned[count] = steadied[i]
            count += not occluded[locations[i].cell]
        self.model.min_count = min(self.model.now // 3 + 1, <uint32_t>EVENT_MIN_COUNT)
        self.model.learn(Points(learned, count))

    cdef void review(self, const uint8_t* frozen, const int32_t* hidden, Update update) noexcept nogil:
        """Decides again which patches are dynamic, from the keypoints that are not in `frozen` cells."""
        cdef int32_t[MOST_PATCHES] counts, strays
        cdef int32_t rate = rate_for(update, STEADINESS_MILLISECONDS, 2)
        cdef Py_ssize_t i, patches = self.cells.patches
        cdef bint is_clear
        memset(counts, 0, patches * sizeof(int32_t))
        memset(strays, 0, patches * sizeof(int32_t))
        for i in range(self.steadied.count):
            is_clear = not frozen[self.locations[i].cell]
            counts[self.locations[i].patch] += is_clear
            strays[self.locations[i].patch] += is_clear > self.in_place[i]
        self.dynamic_patches = self.usual_steady_keypoints = 0
        for i in range(patches):
            self.usual_count[i] = approached(self.usual_count[i], counts[i] << 12, rate)
            self.usual_strays[i] = approached(self.usual_strays[i], strays[i] << 12, rate)
        for i in range(patches):
            self.classify_patch(i)
            self.dynamic_patches += self.is_dynamic[i] > hidden[i]
            if not self.is_dynamic[i]:
                self.usual_steady_keypoints += self.usual_count[i] - self.usual_strays[i]
        self.usual_steady_keypoints >>= 12
        rate = rate_for(update, RATE_MILLISECONDS, 1)
        follow(self.cells, self.known_rate, self.known, rate, frozen, 0)
        follow(self.cells, self.novel_rate, self.novel, rate, frozen, 0)

    cdef inline void classify_patch(self, int32_t patch) noexcept nogil:
        cdef int32_t across = self.cells.across, column = patch % across, row = patch // across
        cdef int64_t count = 0, strays = -(STRAYS_EXCUSED << 8 << self.cells.shift)
        cdef Py_ssize_t x, y
        for y in range(max(row - 1, 0), min(row + 2, self.cells.down)):
            for x in range(max(column - 1, 0), min(column + 2, across)):
                count += self.usual_count[y * across + x]
                strays += self.usual_strays[y * across + x]
        cdef int percent = STEADY_AGAIN_PERCENT if self.is_dynamic[patch] else DYNAMIC_PERCENT
        self.is_dynamic[patch] = 100 * strays > percent * count
