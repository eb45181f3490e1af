"""Scores detectors on labelled videos, and on altered copies of them."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

import cv2
import numpy as np

from pidetect import Detector, Result
from pidetect.frame import Frame
from pidetect.lab.labelled import LabelledVideo
from pidetect.lab.parallel import Tick, on_all_cores
from pidetect.lab.scoring import Score
from pidetect.lab.truth import Truth
from pidetect.settings.camera import CameraSettings

Sample = tuple[Frame, Truth | None]
Method = Callable[[], Callable[[Frame], Result]]
"""Makes a fresh detector, as a function of a frame."""
Scores = dict[tuple[str, str, str], Score]
"""By copy, video and method."""

RELIT_VIDEOS = ("highway", "office")
NOISE_SIGMA = 8
FRAMES_PER_KEPT_FRAME = 6


def relit(frame: Frame, truth: Truth | None) -> Sample:
    """After frame 300, a cloud passes every 150 frames and a lamp switches every 250."""
    if frame.index <= 300:
        return frame, truth
    x = np.linspace(0, 1, frame.width)
    gain = 1 - 0.175 * (1 - np.cos(2 * np.pi * (frame.index / 150 - x / 2)))
    gain *= 0.7 if frame.index // 250 % 2 else 1
    rows = frame.planes[0].reshape(frame.height, -1) * gain.repeat(3).astype(np.float32)
    return frame.showing(rows.astype(np.uint8).reshape(frame.planes[0].shape)), truth


def regraded(frame: Frame, truth: Truth | None) -> Sample:
    """After frame 100, the tone curve and the white balance jump every 70 frames."""
    if frame.index <= 100:
        return frame, truth
    random = np.random.default_rng(frame.index // 70)
    curves = (
        255 * np.linspace(0, 1, 256)[:, None, None] ** random.uniform(0.7, 1.4) * random.uniform(0.85, 1.1, 3)
    )
    return frame.showing(cv2.LUT(frame.planes[0], curves.clip(0, 255).astype(np.uint8))), truth


def yuv420(frame: Frame, truth: Truth | None) -> Sample:
    y, v, u = cv2.split(cv2.cvtColor(frame.planes[0], cv2.COLOR_BGR2YCrCb))
    u, v = (cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for plane in (u, v))
    return frame.showing(y, u, v), truth


def grey(frame: Frame, truth: Truth | None) -> Sample:
    return frame.showing(frame.grey()), truth


def flipped(frame: Frame, truth: Truth | None) -> Sample:
    turned = frame.showing(cv2.flip(frame.planes[0], -1))
    return turned, truth and Truth(truth.positive[::-1, ::-1], truth.negative[::-1, ::-1])


def resized(scale: float, frame: Frame, truth: Truth | None) -> Sample:
    size = (round(frame.width * scale), round(frame.height * scale))
    picture = cv2.resize(
        frame.planes[0], size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    )

    def nearest(flags: np.ndarray) -> np.ndarray:
        return cv2.resize(flags.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)

    return frame.showing(picture), truth and Truth(nearest(truth.positive), nearest(truth.negative))


@cache
def _grain(size: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, NOISE_SIGMA, 2 * size).round().astype(np.int16)


def noisier(frame: Frame, truth: Truth | None) -> Sample:
    picture = frame.planes[0]
    start = np.random.default_rng(frame.index).integers(picture.size)
    grain = _grain(picture.size)[start : start + picture.size].reshape(picture.shape)
    return frame.showing(cv2.add(picture, grain, dtype=cv2.CV_8U)), truth


def skipping(frame: Frame, truth: Truth | None) -> Sample | None:
    return None if frame.index % FRAMES_PER_KEPT_FRAME else (frame, truth)


COPIES: dict[str, Callable[[Frame, Truth | None], Sample | None]] = {
    "plain": lambda frame, truth: (frame, truth),
    "relit": relit,
    "regraded": regraded,
    "yuv420": yuv420,
    "grey": grey,
    "flipped": flipped,
    "doubled": partial(resized, 2),
    "halved": partial(resized, 0.5),
    "noisier": noisier,
    "5fps": skipping,
}


def method_of(spec: str) -> Method:
    """`mode`, or `mode,setting=value,...`."""
    mode, *pairs = spec.split(",")
    settings = dict(pair.split("=") for pair in pairs)
    for key, text in settings.items():
        with suppress(tomllib.TOMLDecodeError):
            settings[key] = tomllib.loads(f"value = {text}")["value"]

    def start():
        detector = Detector(mode, **settings)
        return lambda frame: detector.process_planes(frame.planes, frame.clock)

    return start


def measure(videos: Sequence[LabelledVideo], methods: Mapping[str, Method], copies: Sequence[str]) -> Scores:
    """Each frame is decoded once, and altered once for each copy."""

    def score(video: LabelledVideo, tick: Tick) -> Scores:
        wanted = [copy for copy in copies if copy != "relit" or video.name in RELIT_VIDEOS]
        runs = {copy: {name: (make(), Score()) for name, make in methods.items()} for copy in wanted}
        for sample in video.samples(CameraSettings()) if wanted else ():
            for copy in wanted:
                if altered := COPIES[copy](*sample):
                    frame, truth = altered
                    for process, scorer in runs[copy].values():
                        result = process(frame)
                        if truth:
                            scorer.add(result, truth)
            tick()
        return {(copy, video.name, name): run[1] for copy in wanted for name, run in runs[copy].items()}

    longest_first = sorted(videos, key=lambda video: -video.length)
    return {
        key: value for part in on_all_cores(score, longest_first, lambda: None) for key, value in part.items()
    }


def mean_f1s(scores: Scores, copy: str, method: str) -> list[float]:
    """Keypoint F1 and mask F1, as means over the videos."""
    chosen = [score for key, score in scores.items() if (key[0], key[2]) == (copy, method)]
    return np.mean([(score.keypoints.f1, score.mask.f1) for score in chosen], axis=0).tolist()
