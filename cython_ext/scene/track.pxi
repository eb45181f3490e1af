# One object's place, size and velocity, filtered over time.

cdef double VELOCITY_SECONDS = 0.4  # the time constant of the velocity
cdef double APPEARANCE_SECONDS = 0.8  # of the template, and of the steadiness
cdef double GROWTH_SECONDS = 0.3  # of a steady track's size, as it grows
cdef double SHRINK_SECONDS = 1.0  # and as it shrinks: slower, since more often it is only partly hidden
cdef double SIZE_NOISE = 0.1  # a size that is off by no more than this share says nothing of hidden parts
cdef double UNSTEADY = 0.35  # an IoU with the prediction at which a track is simply where it is seen
cdef double STEADY = 0.55  # the IoU from which it is filtered in full
cdef double MOST_HIDDEN = 0.35  # with more of its box in others' boxes, a track goes by its template alone
cdef double HIDDEN_SECONDS = 2.5  # the time constant of its size meanwhile
cdef double TEMPLATE_TRUST = 0.5  # the weight of a template's place in the velocity, beside a silhouette's


cdef inline double gain(double elapsed, double seconds) noexcept nogil:
    """The weight of a new value in a running mean with this time constant."""
    return elapsed / (elapsed + seconds)


cdef Span corrected(Span predicted, Span seen, double elapsed, double inertia, double limit) noexcept nogil:
    """Along one axis, where an object is, given where it was seen. The picture runs from 0 to `limit`."""
    if seen.low <= 0 or seen.high >= limit:  # it is coming or going, so its size really changes
        return seen
    cdef double size = length(predicted), excess = length(seen) - size
    cdef double rate = gain(elapsed, inertia * (GROWTH_SECONDS if excess > 0 else SHRINK_SECONDS))
    # Seen larger or smaller than it is, it may be anywhere that keeps one span inside the other.
    cdef double play = max(fabs(excess) - SIZE_NOISE * size, 0) / 2
    cdef double centre = clip(middle(predicted), middle(seen) - play, middle(seen) + play)
    return span_around(centre + rate * (middle(seen) - centre), size + rate * excess)


cdef inline Span whole_pixels(Span span, double limit) noexcept nogil:
    """The part from 0 to `limit`, of at least a pixel."""
    cdef double low = lround(clip(span.low, 0, limit - 1))
    return Span(low, lround(clip(span.high, low + 1, limit)))


cdef tuple box_tuple(Rect box):
    return <long>box.x.low, <long>box.y.low, <long>length(box.x), <long>length(box.y)


@cython.final
@cython.no_gc
cdef class Track:
    cdef readonly int64_t id
    cdef readonly int64_t parent  # the id of the established track that it broke away from, or 0
    cdef readonly tuple box  # x, y, width, height, with any parts that are hidden
    cdef readonly double area  # the pixels that are seen of it
    cdef readonly double confidence  # their mean, from 0.5 to 1
    cdef readonly bint is_merged  # it shares a blob with another track
    cdef public bint is_established  # the caller's word that it is worth carrying through merges and gaps

    cdef Blobs foreground
    cdef double born, seen  # by the clock
    cdef double change  # the share of its area that differs from the last frame
    cdef double steadiness  # the running mean of the IoU of where it is seen and was predicted
    cdef Rect place  # when it was last seen
    cdef double velocity_x, velocity_y  # pixels a second
    cdef Appearance look
    cdef double tallest  # the most that it can measure, given its height when it was last in one piece
    cdef double alone  # the seconds for which it has had blobs of its own
    cdef double merged  # the seconds of its present merge
    cdef double notch  # where its silhouette has a notch, as a share of its width
    cdef double notched  # for how many seconds

    # In this frame:
    cdef Rect predicted
    cdef uint64_t blobs  # those that are wholly or partly its own
    cdef uint8_t label  # of its cells in shared blobs
    cdef double hidden  # the share of its box in those of the tracks that it is merged with
    cdef Silhouette silhouette

    cdef Rect place_after(self, double seconds) noexcept:
        return shifted(self.place, self.velocity_x * seconds, self.velocity_y * seconds)

    cdef double speed(self) noexcept:
        """In sides a second."""
        return hypot(self.velocity_x, self.velocity_y) / side_of(self.place)

    cdef double inertia(self) noexcept:
        """How far its prediction is trusted, from 0 to 1."""
        return clip((self.steadiness - UNSTEADY) / (STEADY - UNSTEADY), 0, 1)

    cdef Rect within_picture(self, Rect box) noexcept:
        box.x, box.y = whole_pixels(box.x, self.foreground.width), whole_pixels(box.y, self.foreground.height)
        return box

    cdef void predict(self, double clock) noexcept:
        self.predicted = self.place_after(clock - self.seen)
        self.blobs, self.is_merged, self.hidden = 0, False, 0

    cdef int update(self, double clock) except -1:
        """Takes in its silhouette. If it is merged, `predicted` is by now where its template fits."""
        cdef double elapsed = clock - self.seen
        if self.box is None:
            return self.restart(self.silhouette.box)
        if self.is_merged:
            self.merged += elapsed
        else:
            self.alone, self.merged = self.alone + elapsed, 0
        if elapsed > 0 and (self.hidden > MOST_HIDDEN or not self.silhouette.cells):
            self.follow_template(elapsed)
        elif elapsed > 0:
            self.correct(self.silhouette.box, elapsed)
        self.seen = clock
        return self.publish()

    cdef void correct(self, Rect seen, double elapsed) noexcept:
        cdef double age = self.seen - self.born, rate = gain(elapsed, min(age, APPEARANCE_SECONDS))
        cdef double inertia = self.inertia(), overlap = iou(self.predicted, seen)
        cdef Rect picture = self.foreground.extent, place
        self.steadiness += rate * (overlap - self.steadiness)
        place.x = corrected(self.predicted.x, seen.x, elapsed, inertia, picture.x.high)
        place.y = corrected(self.predicted.y, seen.y, elapsed, inertia, picture.y.high)
        # Far from its prediction, it has darted off or stopped dead, and its old velocity is no guide.
        self.move_to(place, elapsed, max(gain(elapsed, min(age, VELOCITY_SECONDS)), 1 - overlap / UNSTEADY))
        learn_appearance(&self.look, self.foreground, self.place, self.blobs, rate)

    cdef void follow_template(self, double elapsed) noexcept:
        cdef Rect fit = self.predicted, seen = self.silhouette.box
        cdef double rate = gain(elapsed, HIDDEN_SECONDS) if self.silhouette.cells else 0
        fit.x = span_around(middle(fit.x), length(fit.x) + rate * (length(seen.x) - length(fit.x)))
        fit.y = span_around(middle(fit.y), length(fit.y) + rate * (length(seen.y) - length(fit.y)))
        self.move_to(fit, elapsed, TEMPLATE_TRUST * gain(elapsed, VELOCITY_SECONDS))

    cdef void move_to(self, Rect place, double elapsed, double rate) noexcept:
        cdef Rect expected = self.place_after(elapsed)
        self.velocity_x += rate * (middle(place.x) - middle(expected.x)) / elapsed
        self.velocity_y += rate * (middle(place.y) - middle(expected.y)) / elapsed
        self.place = place

    cdef int restart(self, Rect place) except -1:
        """Takes its size and its template afresh from this place."""
        self.place = place
        self.merged = self.notched = 0
        learn_appearance(&self.look, self.foreground, place, self.blobs, 1)
        return self.publish()

    cdef int publish(self) except -1:
        cdef double cells = max(self.silhouette.cells, 1)
        if self.blobs & (self.blobs - 1) == 0 or not self.tallest:
            self.tallest = (1 + SIZE_NOISE) * length(self.place.y)
        self.area = self.silhouette.cells * self.foreground.cell * self.foreground.cell
        self.confidence = max(self.silhouette.confidence / cells / 255, 0.5)
        self.change = self.silhouette.changed / cells
        self.box = box_tuple(self.within_picture(self.place))
        return 0

    @property
    def visible_box(self):
        """The box without any parts that are hidden."""
        return box_tuple(self.within_picture(self.silhouette.box))

    def cells(self):
        """The left and top of the cells under its box, and which of them are in its blobs in this frame."""
        cdef Blobs seen = self.foreground
        cdef Py_ssize_t x, y, width, height
        x, y, width, height = self.box
        cdef Py_ssize_t left = min(x // seen.cell, seen.labels.width - 1)
        cdef Py_ssize_t top = min(y // seen.cell, seen.labels.height - 1)
        cdef Py_ssize_t across = min((x + width - 1) // seen.cell + 1, seen.labels.width) - left
        cdef Py_ssize_t down = min((y + height - 1) // seen.cell + 1, seen.labels.height) - top
        own = np.empty((down, across), np.bool_)
        cdef uint8_t* flags = <uint8_t*>data_of(own)
        for y in range(down):
            for x in range(across):
                flags[y * across + x] = is_among(seen.blob_at(left + x, top + y), self.blobs)
        return left, top, own
