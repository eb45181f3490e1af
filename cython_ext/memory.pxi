# Working memory that is freed with its owner.

cdef enum:
    CACHE_LINE = 64
    HUGE_PAGE = 0x200000


cdef inline Py_ssize_t round_up(Py_ssize_t number, Py_ssize_t step) noexcept nogil:
    return (number + step - 1) // step * step


@cython.final
cdef class Memory:
    """Hands out blocks that start on a cache line, with at least a line to spare at each end.

    The system supplies a page only when it is first touched, so a block may be sized for the worst case.
    """

    cdef void** newest  # each allocation starts with the address of the one before

    cdef void* zeroed(self, int64_t size) except NULL:
        return self.keep(calloc(self.with_margins(size), 1))

    cdef void* unset(self, int64_t size) except NULL:
        return self.keep(malloc(self.with_margins(size)))

    cdef void* streamed(self, int64_t size) except NULL:
        """An unset block that will all be in use, so that huge pages save time and waste nothing."""
        cdef uint8_t* block = <uint8_t*>self.unset(size)
        cdef size_t lead = -<uintptr_t>block % HUGE_PAGE
        if size > <int64_t>lead:
            ask_for_huge_pages(block + lead, size - lead)
        return block

    cdef size_t with_margins(self, int64_t size) except 0:
        size += 4 * CACHE_LINE
        if size != <Py_ssize_t>size:
            raise MemoryError
        return size

    cdef void* keep(self, void* allocation) except NULL:
        if allocation == NULL:
            raise MemoryError
        (<void**>allocation)[0] = self.newest
        self.newest = <void**>allocation
        return <void*>((<uintptr_t>allocation + 3 * CACHE_LINE - 1) & ~<uintptr_t>(CACHE_LINE - 1))

    def __dealloc__(self):
        cdef void** older
        while self.newest != NULL:
            older = <void**>self.newest[0]
            free(self.newest)
            self.newest = older
