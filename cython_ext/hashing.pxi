# Hashes, which also serve as random numbers that are the same on every CPU and in any order.

cdef inline uint64_t mixed(uint64_t key) noexcept nogil:
    """SplitMix64's scrambler."""
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9ULL
    key = (key ^ key >> 27) * 0x94D049BB133111EBULL
    return key ^ key >> 31


cdef inline uint64_t spaced(uint64_t number) noexcept nogil:
    """Sets consecutive numbers far apart, by the golden ratio."""
    return number * 0x9E3779B97F4A7C15ULL
