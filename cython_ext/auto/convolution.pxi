# Quantised convolutions, and the changes of resolution between them.
#
# Activations are 0 to 63, and each plane holds two channels, as the two bytes of a 16-bit cell. Weights are
# signed bytes, scaled so that no sum can leave 16 bits. So every instruction set gives the same answer.

cdef enum:
    MOST_ACTIVE = 63  # the largest activation; 6 bits leave room for the sums
    STRIP = LANES // HALVES  # cells that lie side by side in a vector
    BATCH = 2 * HALVES  # strips that are worked on together, to share the loads of the weights
    WIDEST_BATCH = 2 * WIDEST_VECTOR  # cells


cdef struct Tensor:
    uint16_t* data  # the top left cell of the first plane
    Py_ssize_t width, height, planes
    Py_ssize_t stride, size  # cells from one row to the next, and from one plane to the next


cdef Tensor new_tensor(Memory memory, Py_ssize_t width, Py_ssize_t height, planes, stride) except *:
    """Zeros, with a row above and below each plane."""
    cdef Py_ssize_t lead = round_up(stride + 1, WIDEST_VECTOR)
    cdef Py_ssize_t size = lead + round_up((height + 1) * stride + WIDEST_BATCH, WIDEST_VECTOR)
    cdef uint16_t* data = <uint16_t*>memory.zeroed(planes * size * sizeof(uint16_t))
    return Tensor(data + lead, width, height, planes, stride, size)


cdef inline Tensor part_of(Tensor whole, Point corner, int level) noexcept nogil:
    """The tile at `corner`, in a tensor that has been halved `level` times."""
    cdef uint16_t* data = whole.data + (corner.y >> level) * whole.stride + (corner.x >> level)
    return Tensor(data, TILE_WIDTH >> level, TILE_HEIGHT >> level, whole.planes, whole.stride, whole.size)


cdef inline void clear(Tensor tensor) noexcept nogil:
    cdef Py_ssize_t plane, y
    for plane in range(tensor.planes):
        for y in range(tensor.height):
            memset(tensor.data + plane * tensor.size + y * tensor.stride, 0, tensor.width * sizeof(uint16_t))


cdef void clear_border(Tensor tensor) noexcept nogil:
    """Restores the zeros beside and below the cells, over which whole vectors are written."""
    cdef Py_ssize_t plane, y
    cdef uint16_t* data
    for plane in range(tensor.planes):
        data = tensor.data + plane * tensor.size
        for y in range(tensor.height):
            data[y * tensor.stride + tensor.width] = data[(y + 1) * tensor.stride - 1] = 0
        memset(data + tensor.height * tensor.stride, 0, (tensor.width + 1) * sizeof(uint16_t))


cdef inline void space_to_depth(Tensor source, Tensor target) noexcept nogil:
    """Deals each 2x2 cells out to four planes, after which a convolution of stride 2 is a 1x1."""
    cdef Py_ssize_t plane, x, y
    cdef const uint16_t* row
    cdef uint16_t* even
    for plane in range(source.planes):
        for y in range(source.height):
            row = source.data + plane * source.size + y * source.stride
            even = target.data + (4 * plane + 2 * (y & 1)) * target.size + (y >> 1) * target.stride
            for x in range(source.width // 2):
                even[x], even[target.size + x] = row[2 * x], row[2 * x + 1]


cdef inline void add_upsampled(Tensor coarse, Tensor fine) noexcept nogil:
    """A skip connection: each cell of `fine` becomes the mean of itself and the coarse cell over it."""
    cdef Py_ssize_t plane, x, y, count = fine.width // 2
    cdef const uint16_t* source
    cdef uint32_t* target
    for plane in range(fine.planes):
        for y in range(fine.height):
            source = coarse.data + plane * coarse.size + (y >> 1) * coarse.stride
            target = <uint32_t*>(fine.data + plane * fine.size + y * fine.stride)
            for x in range(count):  # two cells, so four bytes, at once
                target[x] = (target[x] + source[x] * 0x10001U + 0x01010101U) >> 1 & 0x7F7F7F7FU


@cython.final
cdef class Convolution:
    """A 1x1 or 3x3 convolution, a bias and a clipped ReLU, between tensors of fixed shapes."""

    cdef object arrays  # which own the memory of the next three
    cdef const uint32_t* weights  # by output plane, then tap, then output channel
    cdef const uint16_t* biases  # raised by 32768
    cdef const uint16_t* scales  # in 32768ths
    cdef uint16_t ceiling
    cdef Py_ssize_t planes, target_size
    cdef int32_t* taps  # the bytes from the cell being worked out to each of its inputs
    cdef Py_ssize_t tap_count
    cdef int32_t* source_strips
    cdef int32_t* target_strips
    cdef Py_ssize_t strip_count

    cdef void set_up(self, Memory memory, arrays, Tensor source, Tensor target) except *:
        """Only the tensors' shapes are kept. With equal strides they are worked on as one long row."""
        weights, biases, scales = self.arrays = arrays
        self.planes, self.tap_count = target.planes, weights.shape[1]
        cdef Py_ssize_t reach = self.tap_count != source.planes, side = 2 * reach + 1, i, cells
        if weights.shape != (target.planes, source.planes * side * side, 2) or weights.dtype != np.uint32:
            raise ValueError("the weights do not fit the network")
        if any([each.shape != (2 * target.planes,) or each.dtype != np.uint16 for each in (biases, scales)]):
            raise ValueError("the biases or scales do not fit the network")
        self.weights, self.ceiling, self.target_size = <uint32_t*>data_of(weights), MOST_ACTIVE, target.size
        self.biases, self.scales = <uint16_t*>data_of(biases), <uint16_t*>data_of(scales)
        self.taps = <int32_t*>memory.unset(self.tap_count * sizeof(int32_t))
        for i in range(self.tap_count):
            cells = i // (side * side) * source.size + (i // side % side - reach) * source.stride
            self.taps[i] = (cells + i % side - reach) * sizeof(uint16_t)
        cdef Py_ssize_t width = source.stride if source.stride == target.stride else target.width
        self.strip_count = round_up(width * target.height, WIDEST_BATCH) // STRIP
        self.source_strips = <int32_t*>memory.unset(self.strip_count * sizeof(int32_t))
        self.target_strips = <int32_t*>memory.unset(self.strip_count * sizeof(int32_t))
        for i in range(self.strip_count):
            self.source_strips[i] = i * STRIP // width * source.stride + i * STRIP % width
            self.target_strips[i] = i * STRIP // width * target.stride + i * STRIP % width

    cdef inline wide activated(self, sums low, sums high, Py_ssize_t plane) noexcept nogil:
        return w_add(self.one_channel(low, 2 * plane), w_times(self.one_channel(high, 2 * plane + 1), 256))

    cdef inline wide one_channel(self, sums total, Py_ssize_t channel) noexcept nogil:
        cdef wide positive = w_sub_sat(w_add(s_total(total), w_all(self.biases[channel])), w_all(32768))
        return w_min(w_fraction(positive, self.scales[channel]), w_all(self.ceiling))

    cdef void apply(self, Tensor source, Tensor target) noexcept nogil:
        cdef const int32_t* taps = self.taps
        cdef const int32_t* starts
        cdef const uint32_t* weights
        cdef uint16_t* output
        cdef Py_ssize_t batch, plane, tap, tap_count = self.tap_count
        cdef sums left_low, left_high, right_low, right_high
        cdef wide left, right
        for batch in range(self.strip_count // BATCH):
            starts, weights = self.source_strips + batch * BATCH, self.weights
            for plane in range(self.planes):
                left_low = left_high = right_low = right_high = s_zero()
                for tap in range(tap_count):
                    left = w_gather(source.data, starts, taps[tap])
                    right = w_gather(source.data, starts + HALVES, taps[tap])
                    left_low = s_add_products(left_low, left, weights[0])
                    right_low = s_add_products(right_low, right, weights[0])
                    left_high = s_add_products(left_high, left, weights[1])
                    right_high = s_add_products(right_high, right, weights[1])
                    weights += 2
                left = self.activated(left_low, left_high, plane)
                right = self.activated(right_low, right_high, plane)
                output = target.data + plane * self.target_size
                w_scatter(output, self.target_strips + batch * BATCH, left)
                w_scatter(output, self.target_strips + batch * BATCH + HALVES, right)


cdef Convolution convolution(Memory memory, arrays, Tensor source, Tensor target):
    cdef Convolution made = Convolution()
    made.set_up(memory, arrays, source, target)
    return made
