# LFBBM+ within `auto`: which keypoints are background, and so in which patches keypoints can be trusted.
#
# On still things the keypoints come back to the same pixels frame after frame, whatever the light. Where
# they do not, although no object is there, the patch is restless: leaves, water, rain or noise.

cdef enum:
    EVENT_BLOCK = 6
    EVENT_SLOTS = 4
    EVENT_MIN_COUNT = 4  # the paper's T, which is reached by degrees so that a new model is soon of use
    EVENT_MAX_AGE = 35  # lessons
    TRUST_MILLISECONDS = 4000
    RESTLESS_PERCENT = 25  # of the keypoints around a patch, those that are strays
    CALM_PERCENT = 17
    STRAYS_EXCUSED = 12  # in 16ths of a keypoint, for each pixel of a cell's side


cdef struct Spot:
    int32_t cell, patch


@cython.final
cdef class Trust:
    cdef Cells cells
    cdef LfbbmPlus model
    # For each keypoint of the frame in hand:
    cdef Points steadied  # where it would be without shake
    cdef Spot* spots
    cdef uint8_t* in_place  # 1 if it is exactly at one of the background's positions
    cdef Point* lessons
    # For each patch:
    cdef int32_t* votes  # its keypoints that are in place, less those that are not
    cdef int32_t* usual_count  # keypoints away from objects, in 4096ths
    cdef int32_t* usual_strays
    cdef int32_t* is_restless
    cdef uint8_t* restless  # the same as a layer
    cdef Py_ssize_t restless_patches, trusted_keypoints

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height, Py_ssize_t capacity):
        self.cells = cells_for(width, height)
        self.model = LfbbmPlus(
            width,
            height,
            block=EVENT_BLOCK,
            slots=EVENT_SLOTS,
            min_count=1,
            max_age=EVENT_MAX_AGE,
            zone=3,
            min_neighbours=0,
            crowd=0,
        )
        self.steadied.at = <Point*>memory.unset(capacity * sizeof(Point))
        self.lessons = <Point*>memory.unset((capacity + 1) * sizeof(Point))
        self.spots = <Spot*>memory.unset(capacity * sizeof(Spot))
        self.in_place = <uint8_t*>memory.unset(capacity)
        self.votes = new_patch_values(memory, self.cells)
        self.usual_count = new_patch_values(memory, self.cells)
        self.usual_strays = new_patch_values(memory, self.cells)
        self.is_restless = new_patch_values(memory, self.cells, True)  # trust has to be earned
        self.restless = new_layer(memory, self.cells)
        fill_box(self.cells, self.restless, Box(0, 0, self.cells.width, self.cells.height), 255)

    cdef Py_ssize_t locate(self, Points keypoints, Point offset) noexcept nogil:
        """Makes these the keypoints in hand, and returns how many are in place."""
        cdef Cells cells = self.cells
        cdef Point* steadied = self.steadied.at
        cdef Spot* spots = self.spots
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
            spots[i] = Spot(cell_at(cells, x, y), <size_t>y // PATCH * cells.across + <size_t>x // PATCH)
        for i in range(keypoints.count):
            in_place[i] = known = confirmed[steadied[i].y * stride + steadied[i].x] > expired
            votes[spots[i].patch] += 2 * known - 1
            count += known
        self.steadied.count = keypoints.count
        return count

    cdef inline bint is_new(self, Py_ssize_t i) noexcept nogil:
        """Whether LFBBM+ calls this keypoint foreground, in a patch where it can be believed."""
        if self.in_place[i] or self.is_restless[self.spots[i].patch]:
            return False
        cdef uint8_t foreground
        self.model.classify(Points(self.steadied.at + i, 1), &foreground)
        return foreground

    cdef void learn(self, const uint8_t* foreground) noexcept nogil:
        """Teaches LFBBM+ the keypoints that are on no object, so that one that stops stays new."""
        cdef const Point* steadied = self.steadied.at
        cdef const Spot* spots = self.spots
        cdef Point* lessons = self.lessons
        cdef Py_ssize_t i, count = 0
        for i in range(self.steadied.count):
            lessons[count] = steadied[i]
            count += not foreground[spots[i].cell]
        self.model.min_count = min(self.model.now // 3 + 1, <uint32_t>EVENT_MIN_COUNT)
        self.model.learn(Points(lessons, count))

    cdef void review(self, const uint8_t* busy, Pace pace) noexcept nogil:
        """Decides again which patches are restless, from the keypoints that are not in `busy` cells."""
        cdef int32_t[MOST_PATCHES] counts, strays
        cdef int32_t rate = rate_for(pace, TRUST_MILLISECONDS, 2)
        cdef Py_ssize_t i, patches = self.cells.patches
        cdef bint is_clear
        memset(counts, 0, patches * sizeof(int32_t))
        memset(strays, 0, patches * sizeof(int32_t))
        for i in range(self.steadied.count):
            is_clear = not busy[self.spots[i].cell]
            counts[self.spots[i].patch] += is_clear
            strays[self.spots[i].patch] += is_clear > self.in_place[i]
        self.restless_patches = self.trusted_keypoints = 0
        for i in range(patches):
            self.usual_count[i] = approached(self.usual_count[i], counts[i] << 12, rate)
            self.usual_strays[i] = approached(self.usual_strays[i], strays[i] << 12, rate)
        for i in range(patches):
            self.judge_patch(i)
            self.restless_patches += self.is_restless[i]
            self.trusted_keypoints += 0 if self.is_restless[i] else counts[i] - strays[i]

    cdef inline void judge_patch(self, int32_t patch) noexcept nogil:
        cdef int32_t across = self.cells.across, column = patch % across, row = patch // across
        cdef int64_t count = 0, strays = -(STRAYS_EXCUSED << 8 << self.cells.shift)
        cdef Py_ssize_t x, y
        for y in range(max(row - 1, 0), min(row + 2, self.cells.down)):
            for x in range(max(column - 1, 0), min(column + 2, across)):
                count += self.usual_count[y * across + x]
                strays += self.usual_strays[y * across + x]
        cdef int percent = CALM_PERCENT if self.is_restless[patch] else RESTLESS_PERCENT
        cdef bint restless = 100 * strays > percent * count
        if restless != self.is_restless[patch]:
            self.is_restless[patch] = restless
            x, y = column * PATCH, row * PATCH
            fill_box(self.cells, self.restless, Box(x, y, x + PATCH, y + PATCH), 255 * restless)
