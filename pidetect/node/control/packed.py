"""A frame and what the pipeline made of it, packed for the control socket."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pidetect.detect.result import Result
from pidetect.frame import Frame
from pidetect.scene.observation import Observation, SceneObject
from pidetect.settings.scene import SceneSettings


class _Array(Struct):
    dtype: str
    shape: tuple[int, ...]
    data: memoryview

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        return cls(array.dtype.str, array.shape, np.ascontiguousarray(array).reshape(-1).data)

    def unpack(self) -> NDArray[Any]:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


class PackedFrame(Struct):
    index: int
    time: float
    clock: float
    planes: list[_Array]

    @classmethod
    def of(cls, frame: Frame) -> Self:
        return cls(frame.index, frame.time, frame.clock, [_Array.of(plane) for plane in frame.planes])

    def unpack(self) -> Frame:
        return Frame(self.index, self.time, self.clock, tuple(plane.unpack() for plane in self.planes))


class _PackedObservation(Struct):
    result_arrays: dict[str, _Array]
    result_others: dict[str, Any]
    has_foreground: bool
    objects: list[SceneObject]
    motion: bool
    zones: dict[str, bool]

    @classmethod
    def of(cls, seen: Observation) -> Self:
        result = {field.name: getattr(seen.result, field.name) for field in fields(Result)}
        arrays = {name: _Array.of(value) for name, value in result.items() if isinstance(value, np.ndarray)}
        others = {name: value for name, value in result.items() if name not in arrays}
        return cls(arrays, others, seen.has_foreground, seen.objects, seen.motion, seen.zones)

    def unpack(self) -> Observation:
        arrays: dict[str, Any] = {name: array.unpack() for name, array in self.result_arrays.items()}
        result = Result(**arrays, **self.result_others)
        return Observation(result, self.has_foreground, self.objects, [], self.motion, self.zones)


class AnnotatedFrame(Struct):
    """All that an overlay needs. The client draws it, which spares the daemon the time and OpenCV."""

    frame: PackedFrame
    observation: _PackedObservation
    scene: SceneSettings

    @classmethod
    def of(cls, frame: Frame, observation: Observation, scene: SceneSettings) -> Self:
        return cls(PackedFrame.of(frame), _PackedObservation.of(observation), scene)

    def unpack(self) -> tuple[Frame, Observation]:
        return self.frame.unpack(), self.observation.unpack()
