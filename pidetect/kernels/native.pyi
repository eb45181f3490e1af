from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from pidetect.arrays import Flags, Image, Mask, Points
from pidetect.settings.detector import PbasSettings

MAX_SIDE: int

def to_grey(picture: Image) -> Image: ...
def packed_planes(planes: tuple[Image, ...]) -> tuple[Image, ...]: ...
def median(mask: Mask, radius: int) -> Mask: ...
def under_mask(mask: Mask, keypoints: Points) -> Flags: ...
def keypoints_json(keypoints: Points, chosen: Flags) -> bytes: ...
def enlarge(confidence: Image, cell: int, height: int, width: int) -> Mask: ...
def encode_runs(confidence: Image, cell: int, height: int, width: int) -> bytes: ...
def decode_runs(counts: bytes, height: int, width: int) -> Mask: ...

class Fast:
    def __init__(self, width: int, height: int) -> None: ...
    def detect(self, grey: Image, threshold: int) -> Points: ...

class KeypointModel:
    def __init__(
        self,
        width: int,
        height: int,
        *,
        block: int,
        slots: int,
        min_count: int,
        min_neighbours: int,
        fill_neighbours: int,
        **others: float,
    ) -> None: ...
    def apply(self, keypoints: Points, learning: bool) -> Flags: ...

class Lfbbm(KeypointModel): ...

class LfbbmPlus(KeypointModel):
    def __init__(self, width: int, height: int, *, max_age: int, zone: int, **shared: int) -> None: ...

class KeypointMask:
    def __init__(self, width: int, height: int, radius: int, opening: int) -> None: ...
    def draw(self, keypoints: Points, foreground: Flags) -> Mask: ...

class Pbas:
    @staticmethod
    def bytes_needed(width: int, height: int, colour: bool, samples: int) -> int: ...
    def __init__(self, planes: tuple[Image, ...], settings: PbasSettings) -> None: ...
    def segment(self, planes: tuple[Image, ...], learning: bool, top: int, bottom: int) -> None: ...
    def finish(self, mask: Mask, learning: bool, top: int, bottom: int) -> None: ...
    def advance(self) -> None: ...

class Auto:
    cell: int
    is_warm: bool
    was_quiet: bool
    def __init__(
        self, width: int, height: int, colour: bool, layers: Mapping[str, tuple[NDArray[Any], ...]]
    ) -> None: ...
    def ignore(self, flags: Image) -> None: ...
    def apply(
        self,
        planes: tuple[Image, ...],
        threshold: int,
        sensitivity: float,
        may_skip: bool,
        needs_keypoints: bool,
    ) -> tuple[Points, Flags, Image, Image] | None: ...
    def learn(self, milliseconds: int, still_seconds: float) -> None: ...
    def stats(self) -> tuple[int, ...]: ...
    def inspect(self) -> tuple[Image, Flags, Image, tuple[int, int]]: ...

class Track:
    id: int
    parent: int
    area: float
    confidence: float
    change: float
    steadiness: float
    is_merged: bool
    is_established: bool
    born: float
    seen: float
    box: tuple[int, int, int, int]
    visible_box: tuple[int, int, int, int]
    def cells(self) -> tuple[int, int, Flags]: ...

class Tracker:
    ended: list[Track]
    next_id: int
    has_foreground: bool
    def __init__(self, shape: tuple[int, int], grid: tuple[int, int], cell: int, first_id: int) -> None: ...
    def update(
        self,
        confidence: Image,
        change: Image | None,
        planes: tuple[Image, ...],
        clock: float,
        min_area: float,
    ) -> list[Track]: ...
