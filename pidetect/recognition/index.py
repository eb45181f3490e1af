"""Finds the few views in a gallery that are worth matching properly.

Matching one view against every other would take seconds. But two descriptors of the same corner often
have some 16-bit word exactly in common, and looking for those is one pass over a flat array.
"""

import numpy as np
from numpy.typing import NDArray

from pidetect.mqtt.views import DESCRIPTOR_BYTES, MAX_FEATURES

WORDS = 8
"""How many of a descriptor's sixteen 16-bit words are looked up."""
CLOSE_BITS = 48
"""The greatest Hamming distance at which a descriptor votes for its view: stricter than a match."""
MAX_HITS = 30_000
"""Stored descriptors compared for each word. Only a very repetitive pattern has as many."""
MIN_VOTES = 3
"""Close descriptors that a view needs to be shortlisted."""
UNUSED = 0
"""The word that fills free space. It is never looked up."""

_POPCOUNT = np.unpackbits(np.arange(1 << 16, dtype=np.uint16).view(np.uint8)).reshape(-1, 16).sum(1, np.uint8)


class DescriptorIndex:
    """Has a numbered slot for each view. Memory is only touched as slots are used."""

    def __init__(self, capacity: int) -> None:
        self._descriptors = np.zeros((capacity, MAX_FEATURES, DESCRIPTOR_BYTES), np.uint8)
        self._words = np.zeros((WORDS, capacity, MAX_FEATURES), np.uint16)
        self._keys: dict[int, int] = {}
        self._slots: dict[int, int] = {}
        self._free = list(reversed(range(capacity)))

    def keys(self) -> set[int]:
        return set(self._slots)

    def add(self, key: int, descriptors: NDArray[np.uint8]) -> None:
        slot = self._slots[key] = self._free.pop()
        self._keys[slot] = key
        self._descriptors[slot, : len(descriptors)] = descriptors
        self._words[:, slot, : len(descriptors)] = _words(descriptors)

    def remove(self, key: int) -> None:
        slot = self._slots.pop(key)
        del self._keys[slot]
        self._words[:, slot] = UNUSED
        self._free.append(slot)

    def shortlist(self, descriptors: NDArray[np.uint8]) -> list[int]:
        """The keys of the views that share close descriptors with these, most first."""
        used = max(self._keys, default=0) + 1
        stored = self._descriptors.reshape(-1, DESCRIPTOR_BYTES)
        voted = np.zeros((used, len(descriptors)), np.bool_)
        for query_words, stored_words in zip(
            _words(descriptors), self._words[:, :used].reshape(WORDS, -1), strict=True
        ):
            query_of_word = np.full(1 << 16, -1, np.int16)
            query_of_word[query_words] = np.arange(len(query_words))
            query_of_word[UNUSED] = -1
            hits = np.flatnonzero((query_of_word >= 0).take(stored_words))
            hits = hits[:: len(hits) // MAX_HITS + 1]
            queries = query_of_word[stored_words[hits]]
            differences = stored.take(hits, axis=0) ^ descriptors.take(queries, axis=0)
            close = _POPCOUNT.take(differences.view(np.uint16)).sum(axis=1) <= CLOSE_BITS
            voted[hits[close] // MAX_FEATURES, queries[close]] = True
        votes = voted.sum(axis=1)
        return [self._keys[slot] for slot in np.argsort(-votes).tolist() if votes[slot] >= MIN_VOTES]


def _words(descriptors: NDArray[np.uint8]) -> NDArray[np.uint16]:
    return descriptors.view(np.uint16).T[:WORDS]
