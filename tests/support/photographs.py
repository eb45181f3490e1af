"""Videos of photographs that move across a background, and the views that a camera takes of them."""

from dataclasses import dataclass

import cv2
import numpy as np

from pidetect.detect.keypoints import fast
from pidetect.frame import Frame
from pidetect.pipeline import Pipeline
from pidetect.recognition.features import describe
from pidetect.recognition.view_extractor import Sampler, ViewExtractor
from pidetect.recognition.view_selector import Candidate
from pidetect.settings.schema import Settings
from pidetect.settings.validate import changed

FPS = 15
EMPTY_SECONDS = 3
SQUARE = np.float32([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
SHADOW_OFFSET = 0.12


def pattern(seed, size=(240, 180)):
    """A made-up photograph: overlapping patches of colour."""
    random = np.random.default_rng(seed)
    picture = np.full((*size[::-1], 3), 128, np.uint8)
    for _ in range(300):
        corners = random.uniform(0, size) + random.uniform(-20, 20, (3, 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], random.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return picture


@dataclass
class Mover:
    """A photograph on a straight path. Places are shares of the frame, and `size` of its height."""

    picture: np.ndarray
    size: float = 0.35
    start: tuple = (-0.2, 0.5)
    end: tuple = (1.2, 0.5)
    degrees: float = 0.0
    spin: float = 0.0
    """How much further it turns along the way."""
    tilt: float = 0.0
    """Perspective: its far edge is shorter, and the whole narrower, by this share."""
    shadow: float = 0.0

    def corners(self, progress, frame_size):
        height, width = self.picture.shape[:2]
        shape = SQUARE * (width, height) / np.sqrt(width * height) * self.size * frame_size[1]
        shape[1:3, 1] *= 1 - self.tilt
        shape[:, 0] *= 1 - self.tilt
        turn = cv2.getRotationMatrix2D((0, 0), self.degrees + self.spin * progress, 1)[:, :2]
        centre = np.add(self.start, np.subtract(self.end, self.start) * progress) * frame_size
        return np.float32(shape @ turn.T + centre)

    def paint(self, bgr, progress):
        frame_size = bgr.shape[1::-1]
        corners = self.corners(progress, frame_size)
        if self.shadow:
            cast = corners + SHADOW_OFFSET * self.size * frame_size[1]
            shade = cv2.fillConvexPoly(np.zeros_like(bgr), cast.astype(np.int32), (255,) * 3)
            cv2.copyTo(cv2.convertScaleAbs(bgr, alpha=1 - self.shadow), shade, bgr)
        height, width = self.picture.shape[:2]
        shrink = min(1, self.size * frame_size[1] / np.sqrt(width * height))
        picture = cv2.resize(self.picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        warp = cv2.getPerspectiveTransform(np.float32((SQUARE + 0.5) * picture.shape[1::-1]), corners)
        cv2.warpPerspective(picture, warp, frame_size, bgr, borderMode=cv2.BORDER_TRANSPARENT)


@dataclass
class Clip:
    """An empty background, and then the movers, from the start of their paths to the end."""

    background: np.ndarray
    movers: list
    seconds: float = 3.0
    gain: float = 1.0
    gamma: float = 1.0
    noise: float = 2.0
    there_at_first: bool = False
    """The movers wait at their starts, and so are learned as background and leave ghosts."""

    def progress(self, time):
        return (time - EMPTY_SECONDS) / self.seconds

    def __iter__(self):
        light = (255 * self.gain * np.linspace(0, 1, 256) ** self.gamma).clip(0, 255).astype(np.uint8)
        random = np.random.default_rng(0)
        height, width = self.background.shape[:2]
        noise = random.normal(0, self.noise, (2 * height, width, 3)).round().astype(np.int8)
        for index in range(round((EMPTY_SECONDS + self.seconds) * FPS)):
            bgr, progress = self.background.copy(), self.progress(index / FPS)
            for mover in self.movers if progress >= 0 or self.there_at_first else ():
                mover.paint(bgr, max(progress, 0))
            grain = noise[random.integers(height) :][:height]
            yield Frame(
                index, index / FPS, index / FPS, (cv2.add(cv2.LUT(bgr, light), grain, dtype=cv2.CV_8U),)
            )

    def shown_in(self, view):
        """The mover that most of a view's keypoints lie on, or None if they lie on the background."""
        points = np.array(view.keypoints)[:, :2].astype(int)
        labels = np.zeros(self.background.shape[:2], np.uint8)
        for number, mover in enumerate(self.movers, 1):
            corners = mover.corners(self.progress(view.time), labels.shape[::-1])
            cv2.fillConvexPoly(labels, corners.astype(np.int32), number)
        return [None, *self.movers][np.bincount(labels[points[:, 1], points[:, 0]]).argmax()]


def views_of(frames, camera="camera", **changes):
    """What the daemon would publish, by its own pipeline and describer but without their thread."""
    settings = changed(Settings(), changes)
    pipeline, sampler, extractor = Pipeline(settings), Sampler(settings), ViewExtractor(camera, "run")
    views = []
    for frame in frames:
        if sample := sampler.take(frame, pipeline.process(frame)):
            views += extractor.extract(sample)
    return [*views, *extractor.finish()]


def features_of(picture):
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    return describe(grey, np.full_like(grey, 255), fast(grey, 20))


def view_of(picture, camera="porch", time=0.0):
    """A view of a whole picture, as if it had been cut out perfectly."""
    return Candidate(1, 0, time, time, features_of(picture), whole=True).message(camera, "run")
