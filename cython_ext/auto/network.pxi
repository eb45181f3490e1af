# The U-Net that turns the inputs into each cell's confidence.
#
# The full and half resolutions are worked out only in active tiles, and are 0 elsewhere. The quarter and the
# eighth are cheap, and are worked out everywhere. training/unet.py is the same network in floating point.


@cython.final
cdef class Network:
    cdef Cells cells
    cdef Tiles tiles
    cdef uint8_t[MOST_TILES] was_active
    cdef Tensor full, half, quarter, decoded_quarter  # the first three take their skip connections in place
    cdef Tensor[2] eighths  # each layer at the bottom reads one and writes the other
    cdef Tensor stacked_half, stacked_quarter  # after `space_to_depth`
    cdef Tensor inputs, stacked_tile, decoded_tile, outputs  # of one tile
    cdef Convolution embed, to_half, to_quarter, to_eighth, bottom_1, bottom_2, bottom_3
    cdef Convolution up_quarter, up_half, head
    cdef uint8_t* confidence

    def __cinit__(self, Memory memory, Py_ssize_t frame_width, Py_ssize_t frame_height, dict layers):
        cdef Cells cells = cells_for(frame_width, frame_height)
        cdef Py_ssize_t width = cells.across * PATCH, height = cells.down * PATCH
        self.cells = cells
        self.tiles.across = (width + TILE_WIDTH - 1) // TILE_WIDTH
        self.tiles.count = self.tiles.across * (height // TILE_HEIGHT)
        self.confidence = new_layer(memory, cells)

        planes = {name: len(arrays[0]) for name, arrays in layers.items()}
        if (planes["up_half"], planes["up_quarter"]) != (planes["embed"], planes["to_half"]):
            raise ValueError("the skip connections do not fit")
        cdef Py_ssize_t tiled = self.tiles.across * TILE_WIDTH, deep = planes["to_quarter"]
        self.full = new_tensor(memory, width, height, planes["embed"], tiled + 16)
        self.half = new_tensor(memory, width // 2, height // 2, planes["to_half"], tiled // 2 + 16)
        width, height = width // 4, height // 4
        self.stacked_half = new_tensor(memory, width, height, 4 * self.half.planes, width + 2)
        self.quarter = new_tensor(memory, width, height, deep, width + 2)
        self.decoded_quarter = new_tensor(memory, width, height, self.half.planes, width + 2)
        width, height = width // 2, height // 2
        self.stacked_quarter = new_tensor(memory, width, height, 4 * deep, width + 1)
        self.eighths[0] = new_tensor(memory, width, height, deep, width + 1)
        self.eighths[1] = new_tensor(memory, width, height, deep, width + 1)
        self.inputs, self.outputs = new_tile(memory, INPUT_PAIRS, 0), new_tile(memory, 1, 0)
        self.stacked_tile = new_tile(memory, 4 * self.full.planes, 1)
        self.decoded_tile = new_tile(memory, self.full.planes, 1)

        cdef Tensor full = part_of(self.full, Point(0, 0), 0), half = part_of(self.half, Point(0, 0), 1)
        cdef Tensor eighth = self.eighths[0]
        self.embed = convolution(memory, layers["embed"], self.inputs, full)
        self.to_half = convolution(memory, layers["to_half"], self.stacked_tile, half)
        self.to_quarter = convolution(memory, layers["to_quarter"], self.stacked_half, self.quarter)
        self.to_eighth = convolution(memory, layers["to_eighth"], self.stacked_quarter, eighth)
        self.bottom_1 = convolution(memory, layers["bottom_1"], eighth, eighth)
        self.bottom_2 = convolution(memory, layers["bottom_2"], eighth, eighth)
        self.bottom_3 = convolution(memory, layers["bottom_3"], eighth, eighth)
        self.up_quarter = convolution(memory, layers["up_quarter"], self.quarter, self.decoded_quarter)
        self.up_half = convolution(memory, layers["up_half"], half, self.decoded_tile)
        self.head = convolution(memory, layers["head"], full, self.outputs)
        self.head.ceiling = 255

    cdef void run(self, const Sources* sources) noexcept nogil:
        """Fills the confidence in the active `tiles`. Elsewhere it is 0."""
        memset(self.confidence, 0, self.cells.size)
        if self.encode_tiles(sources):
            self.run_coarse_layers()
            self.decode_tiles()

    cdef bint encode_tiles(self, const Sources* sources) noexcept nogil:
        cdef bint is_any_active = False
        cdef int tile
        cdef Tensor full, half
        for tile in range(self.tiles.count):
            full = part_of(self.full, tile_corner(&self.tiles, tile), 0)
            half = part_of(self.half, tile_corner(&self.tiles, tile), 1)
            if self.tiles.is_active[tile]:
                fill_inputs(sources, tile_start(self.cells, &self.tiles, tile), self.inputs.data)
                self.embed.apply(self.inputs, full)
                space_to_depth(full, self.stacked_tile)
                self.to_half.apply(self.stacked_tile, half)
                is_any_active = True
            elif self.was_active[tile]:
                clear(full)
                clear(half)
            self.was_active[tile] = self.tiles.is_active[tile]
        return is_any_active

    cdef void run_coarse_layers(self) noexcept nogil:
        cdef Tensor one = self.eighths[0], other = self.eighths[1]
        space_to_depth(self.half, self.stacked_half)
        self.to_quarter.apply(self.stacked_half, self.quarter)
        space_to_depth(self.quarter, self.stacked_quarter)
        self.to_eighth.apply(self.stacked_quarter, one)
        clear_border(one)
        self.bottom_1.apply(one, other)
        clear_border(other)
        self.bottom_2.apply(other, one)
        clear_border(one)
        self.bottom_3.apply(one, other)
        add_upsampled(other, self.quarter)
        clear_border(self.quarter)
        self.up_quarter.apply(self.quarter, self.decoded_quarter)

    cdef void decode_tiles(self) noexcept nogil:
        """Each 3x3 reads into the neighbouring tiles, so all of them finish one step before the next."""
        cdef int tile
        cdef Point corner
        for tile in range(self.tiles.count):
            if self.tiles.is_active[tile]:
                corner = tile_corner(&self.tiles, tile)
                add_upsampled(part_of(self.decoded_quarter, corner, 2), part_of(self.half, corner, 1))
        clear_border(self.half)
        for tile in range(self.tiles.count):
            if self.tiles.is_active[tile]:
                corner = tile_corner(&self.tiles, tile)
                self.up_half.apply(part_of(self.half, corner, 1), self.decoded_tile)
                add_upsampled(self.decoded_tile, part_of(self.full, corner, 0))
        clear_border(self.full)
        for tile in range(self.tiles.count):
            if self.tiles.is_active[tile]:
                corner = tile_corner(&self.tiles, tile)
                self.head.apply(part_of(self.full, corner, 0), self.outputs)
                self.store_outputs(corner)

    cdef void store_outputs(self, Point corner) noexcept nogil:
        cdef const uint8_t* source
        cdef Py_ssize_t y, i, at, count = min(self.cells.width - corner.x, <Py_ssize_t>TILE_WIDTH)
        cdef vec confidence
        for y in range(min(self.cells.height - corner.y, <Py_ssize_t>TILE_HEIGHT)):
            for i in range((count + LANES - 1) // LANES):
                source = <uint8_t*>(self.outputs.data + y * TILE_WIDTH + i * LANES)
                confidence = v_unzip(v_load(source), v_load(source + LANES)).first
                at = cell_at(self.cells, corner.x + i * LANES, corner.y + y)
                store_some(self.confidence + at, confidence, count - i * LANES)

    cdef object all_inputs(self, const Sources* sources):
        """The inputs of every tile, active or not, as tiles x pairs x rows x columns x 2."""
        inputs = np.empty((self.tiles.count, INPUT_PAIRS, TILE_HEIGHT, TILE_WIDTH, 2), np.uint8)
        cdef uint16_t* target = <uint16_t*>data_of(inputs)
        cdef int tile
        for tile in range(self.tiles.count):
            fill_inputs(sources, tile_start(self.cells, &self.tiles, tile), target)
            target += INPUT_PAIRS * TILE_CELLS
        return inputs


cdef Tensor new_tile(Memory memory, Py_ssize_t planes, int level) except *:
    cdef Py_ssize_t width = TILE_WIDTH >> level, height = TILE_HEIGHT >> level
    cdef uint16_t* data = <uint16_t*>memory.zeroed(planes * width * height * sizeof(uint16_t))
    return Tensor(data, width, height, planes, width, width * height)
