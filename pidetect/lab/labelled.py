"""A recording with masks for some of its frames."""

import logging
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pidetect.arrays import Flags, Image
from pidetect.camera.folder import natural_images
from pidetect.camera.shape import Orientation, oriented, shaped
from pidetect.camera.sources import open_recording
from pidetect.errors import PidetectError
from pidetect.frame import Frame
from pidetect.lab.parallel import one_ahead
from pidetect.lab.truth import BACKGROUND, OUTSIDE, Truth, read_labels
from pidetect.settings.camera import CameraSettings

LAST_NUMBER = re.compile(r"(\d+)(?=\D*$)")
MAX_SPAN_BYTES = 4096

log = logging.getLogger(__name__)


class DatasetError(PidetectError, ValueError):
    """A folder of clips or of labelled videos is incomplete, or its files disagree."""


@dataclass(frozen=True)
class LabelledVideo:
    name: str
    category: str
    source: Path
    """A video file, or a folder of frames."""
    masks: dict[int, Path]
    """The mask of each frame that is scored, by the frame's index from 0, in order."""
    region: Path | None = None
    """A picture that is black wherever nothing is scored."""

    @property
    def length(self) -> int:
        """How many frames are read: all up to the last that is scored."""
        return max(self.masks) + 1

    def samples(self, camera: CameraSettings) -> Iterator[tuple[Frame, Truth | None]]:
        """Each frame, with its truth if it is scored. Both are resized and flipped as `camera` says."""
        return one_ahead(self._read(camera))

    def _read(self, camera: CameraSettings) -> Generator[tuple[Frame, Truth | None], None, None]:
        outside: Flags | None = None
        with open_recording(CameraSettings(source=str(self.source), fps=camera.fps)) as recording:
            for frame in recording:
                truth = None
                planes = shaped(frame.planes, camera)
                if path := self.masks.get(frame.index):
                    labels = _labels_for(frame, path)
                    if self.region:
                        outside = _outside(self.region, labels) if outside is None else outside
                        labels[outside] = OUTSIDE
                    truth = Truth.of(_shaped_labels(labels, planes[0], camera))
                yield Frame(frame.index, frame.time, frame.clock, planes), truth
                if frame.index == next(reversed(self.masks)):
                    return
        unused = next(path for index, path in self.masks.items() if index > frame.index)
        raise DatasetError(f"{unused} has no frame: {self.source} ends after {frame.index + 1}")


def match_masks(source: Path, folder: Path, span_file: Path | None) -> dict[int, Path]:
    """Pair the masks in `folder` with the frames of `source`, and check that none is missing.

    They pair by the last number in their names. `span_file` holds the first and last number to score.
    """
    masks = _numbered(folder)
    frames = _numbered(source) if source.is_dir() else None
    first_frame = min(frames) if frames else min(1, *masks)
    if frames and len(frames) == len(masks) == max(masks) - min(masks) + 1 == max(frames) - first_frame + 1:
        first_frame = min(masks)  # As many of each, though one may count from 0 and the other from 1.
        frames = dict(zip(masks, frames.values(), strict=True))
    if span_file:
        first, last = _read_span(span_file)
        numbers = range(max(first, first_frame), last + 1)
    else:
        numbers = range(min(masks), max(masks) + 1)
    is_sparse = not span_file and 2 * len(masks) <= len(numbers)
    scored = list(masks) if is_sparse else numbers
    if not scored:
        raise DatasetError(f"{span_file} names no frame of {source}")
    asker = f", and {span_file} asks for frames up to {numbers[-1]}" if span_file else ""
    for number in scored:
        if number not in masks:
            raise DatasetError(f"the mask {_expected(masks, number)} is missing{asker}")
        if frames and number not in frames:
            raise DatasetError(f"the frame {_expected(frames, number)} is missing, but has {masks[number]}")
    if not span_file and not is_sparse:
        last_frame = max(frames) if frames else first_frame + _length_of(source) - 1
        if last_frame > max(masks):  # Labelling may stop early on purpose, but a copy may too.
            missing = _expected(masks, max(masks) + 1)
            log.warning("%r is missing, so frames from there to %d are not scored", str(missing), last_frame)
    if not frames:
        return {number - first_frame: masks[number] for number in scored}
    indices = {path: index for index, path in enumerate(natural_images(source))}
    return dict(sorted((indices[frames[number]], masks[number]) for number in scored))


def _length_of(video: Path) -> int:
    """0 if the file does not say."""
    with open_recording(CameraSettings(source=str(video))) as recording:
        return recording.length or 0


def _numbered(folder: Path) -> dict[int, Path]:
    found: dict[int, Path] = {}
    pictures = natural_images(folder)
    for path in pictures:
        if match := LAST_NUMBER.search(path.stem):
            other = found.setdefault(int(match[1]), path)
            if other != path:
                raise DatasetError(f"{path} and {other.name} have the same number: remove one")
    if not found:
        raise DatasetError(f"{folder} holds no numbered pictures")
    return dict(sorted(found.items()))


def _expected(files: dict[int, Path], number: int) -> Path:
    """What the file with this number would be called."""
    example = next(iter(files.values()))
    return example.with_stem(LAST_NUMBER.sub(lambda digits: str(number).zfill(len(digits[1])), example.stem))


def _read_span(path: Path) -> tuple[int, int]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_SPAN_BYTES)
    except OSError as error:
        raise DatasetError(f"cannot read {path}: {error.strerror}") from error
    match = re.fullmatch(r"\s*(\d{1,9})\s*[\s,;-]\s*(\d{1,9})\s*", text)
    if not match or int(match[1]) > int(match[2]):
        raise DatasetError(f"{path} must hold the first and last frame to score, such as 470 1700, in UTF-8")
    return int(match[1]), int(match[2])


def _labels_for(frame: Frame, path: Path) -> Image:
    labels = read_labels(path)
    height, width = labels.shape
    if (width, height) != (frame.width, frame.height):
        raise DatasetError(f"{path} is {width}x{height}, but its frame is {frame.width}x{frame.height}")
    return labels


def _outside(region: Path, like: Image) -> Flags:
    # Some of CDnet's own are of another size than their video.
    return np.asarray(_resized(read_labels(region), like) == BACKGROUND)


def _shaped_labels(labels: Image, picture: Image, camera: CameraSettings) -> Image:
    return _resized(oriented((labels,), Orientation.of(camera))[0], picture)


def _resized(labels: Image, like: Image) -> Image:
    if labels.shape == like.shape[:2]:
        return labels
    return np.asarray(cv2.resize(labels, like.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
