"""Writes live frames as a clip that keeps true time, which `replay` needs to give the daemon's result."""

from pathlib import Path
from typing import Self

from pidetect.camera.writer import ClipWriter
from pidetect.frame import Frame
from pidetect.settings.camera import CAMERA_FPS

MEASURING_SECONDS = 1.0
MAX_MEASURED_FRAMES = 30
LONGEST_FILLED_GAP_SECONDS = 5.0
WHOLE_RATE_TOLERANCE = 0.02
JITTER_FRAMES = 0.75


class TimedClip:
    """A video has one rate: the camera's, measured on the first frames. A dropped frame repeats the last.

    The frames given to it must own their memory.
    """

    def __init__(self, path: Path) -> None:
        ClipWriter(path, CAMERA_FPS)  # refuses an unknown format now, before anything is recorded
        self._path = path
        self._held: list[Frame] = []
        self._writer: ClipWriter | None = None
        self._last: Frame | None = None
        self._owed = 0.0
        self.fps = float(CAMERA_FPS)
        self.written = 0
        self.repeated = 0

    def write(self, frame: Frame) -> None:
        if self._writer is not None:
            self._place(self._writer, frame)
            return
        self._held.append(frame)
        if frame.clock - self._held[0].clock >= MEASURING_SECONDS or len(self._held) >= MAX_MEASURED_FRAMES:
            self._start()

    def close(self) -> None:
        if self._held:
            self._start()
        if self._writer is not None:
            self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self) -> None:
        held, self._held = self._held, []
        frames, seconds = held[-1].index - held[0].index, held[-1].clock - held[0].clock
        if frames > 0 and seconds > 0:
            rate = frames / seconds
            self.fps = round(rate) if abs(rate - round(rate)) < rate * WHOLE_RATE_TOLERANCE else rate
        self._writer = ClipWriter(self._path, self.fps)
        for frame in held:
            self._place(self._writer, frame)

    def _place(self, writer: ClipWriter, frame: Frame) -> None:
        last, self._last = self._last, frame
        if last is not None and 0 <= frame.clock - last.clock <= LONGEST_FILLED_GAP_SECONDS:
            self._owed += (frame.clock - last.clock) * self.fps - 1
            while self._owed > JITTER_FRAMES:
                writer.write(last.bgr())
                self._owed -= 1
                self.written += 1
                self.repeated += 1
        if self._owed < -1 - JITTER_FRAMES:  # the camera runs faster than it did at first
            self._owed += 1
        else:
            writer.write(frame.bgr())
            self.written += 1
