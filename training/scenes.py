"""Puts a scene together at random: a real background, objects, and a few kinds of trouble."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from pidetect.lab.truth import UNKNOWN
from training import camera, light, nature
from training.footage import Footage, Video
from training.objects import objects, passing_shadows
from training.stage import Array, Effect, Shot, Stage

SIZES = {(176, 136): 1, (320, 240): 2, (576, 320): 4}
"""Frames, and their cells' side in pixels."""
SIZE_SHARES = (0.27, 0.55, 0.18)
RATES = (1, 2, 3, 5, 5, 5, 8, 10, 10, 15, 15, 30, 30, 30)
"""Frames a second."""
MOST_FRAMES = 130
LABELLED_SHARE, EMPTY_SHARE = 0.36, 0.17
"""Of the scenes: a labelled video, and a stretch of one that shows no object. The rest have a still view."""

BEHIND_OBJECTS: dict[Effect, float] = {
    nature.foliage: 0.1,
    nature.trees: 0.17,
    nature.swaying: 0.14,
    nature.folds: 0.07,
    nature.water: 0.16,
    light.dapples: 0.05,
    light.screen: 0.04,
}
OVER_OBJECTS: dict[Effect, float] = {
    camera.night: 0.05,
    light.lamp: 0.2,
    light.lights_out: 0.08,
    light.clouds: 0.12,
    light.beam: 0.08,
    light.banding: 0.04,
    nature.fog: 0.05,
    nature.rain: 0.05,
    nature.snow: 0.09,
    nature.web: 0.02,
    light.exposure: 0.3,
    camera.dusk: 0.08,
    camera.tone: 0.35,
    camera.sharpening: 0.25,
    camera.infrared: 0.08,
    camera.shake: 0.16,
    camera.refocusing: 0.04,
    camera.clock: 0.04,
    camera.lost_packets: 0.035,
}
"""Each effect's chance, in the order in which they are applied. A real video has half of it."""


@dataclass
class Scene:
    shots: Iterator[Shot]
    length: int
    period: float
    is_labelled: Array
    """For each frame, whether all of its objects are in its labels."""
    is_grey: bool


def scene(footage: Footage, seed: tuple[int, ...]) -> Scene:
    random = np.random.default_rng(seed)
    size = list(SIZES)[random.choice(len(SIZES), p=SIZE_SHARES)]
    period = 1 / random.choice(RATES)
    length = int(np.clip(random.uniform(10, 40) / period, 30, MOST_FRAMES))
    kind = random.random()
    is_real, has_objects = kind < LABELLED_SHARE + EMPTY_SHARE, kind < LABELLED_SHARE
    video = (
        _pick(random, footage.videos if has_objects else footage.empty_videos)
        if is_real
        else _still(random, footage)
    )
    indices = _playlist(random, video, length, period)
    framed = _framing(random, video.frames[0], size, 1.5 if is_real else 3)
    regrade = _grading(random)
    stage = Stage(
        *size, length * period, period, random, regrade(framed(video.frames[indices[0]], cv2.INTER_LINEAR))
    )

    share = 0.5 if is_real else 1
    steps = [effect(stage) for effect, chance in BEHIND_OBJECTS.items() if stage.chance(chance * share)]
    if stage.chance(0.2 * share):
        steps.append(passing_shadows(stage, footage))
    if stage.chance(0.08 * share):  # before the objects, for a near one is bright in a camera's own lamp
        steps.append(camera.night(stage))
    # Without objects before them, leaves and water would teach that nothing is ever there.
    if stage.chance(0.25 if has_objects and not steps else 0.95):
        steps.append(objects(stage, footage, SIZES[size]))
    steps += [effect(stage) for effect, chance in OVER_OBJECTS.items() if stage.chance(chance * share)]
    if stage.chance(0.2 if is_real else 1):
        steps.append(camera.noise(stage))
    if stage.chance(0.25 * share):
        steps.append(camera.compression(stage))
    is_upside_down = stage.chance(0.08)

    def shots() -> Iterator[Shot]:
        unknown = np.full(size[::-1], UNKNOWN, np.uint8)
        for number, index in enumerate(indices):
            bgr = regrade(framed(video.frames[index], cv2.INTER_LINEAR)) if is_real else stage.view.copy()
            labels = (
                framed(video.labels[index], cv2.INTER_NEAREST) if index in video.labels else unknown.copy()
            )
            shot = Shot(number * period, bgr, labels)
            for step in steps:
                step(shot)
            yield Shot(shot.time, cv2.flip(shot.bgr, 0), shot.labels[::-1]) if is_upside_down else shot

    is_labelled = np.array([index in video.labels for index in indices])
    # A folder of pictures does not say its frame rate, so it may be played much faster than it was filmed.
    played_period = 1 / max(RATES) if length >= MOST_FRAMES // 2 and stage.chance(0.2) else period
    return Scene(shots(), length, played_period, is_labelled, stage.chance(0.12))


def _pick(random: np.random.Generator, videos: list[Video]) -> Video:
    """A video with few masks is picked less often, lest they be learned by heart."""
    weights = np.array([min(len(video.labels), 60) + 10 for video in videos])
    return videos[random.choice(len(videos), p=weights / weights.sum())]


def _still(random: np.random.Generator, footage: Footage) -> Video:
    pictures = footage.photographs
    if random.random() < 0.45:  # what stands in one frame of a video is simply a part of the view
        pictures = footage.videos[random.integers(len(footage.videos))].frames
    picture = pictures[random.integers(len(pictures))]
    return Video("still", [picture], {0: np.zeros(picture.shape[:2], np.uint8)})


def _playlist(random: np.random.Generator, video: Video, length: int, period: float) -> list[int]:
    """Frames at an even step, either way, that end on a labelled one and turn at the video's ends."""
    last = len(video.frames) - 1
    step = max(1, round(min(30 * period * 2 ** random.uniform(-1.5, 1.5), last / 25)))
    end = random.choice(list(video.labels))
    indices = end - np.arange(length)[::-1] * step * random.choice([1, 1, 1, -1])
    return [int(abs((index + last) % max(1, 2 * last) - last)) for index in indices]


def _framing(
    random: np.random.Generator, picture: Array, size: tuple[int, int], most_zoom: float
) -> Callable[[Array, int], Array]:
    """Crops, scales and perhaps mirrors a video's frames or labels to the scene's size."""
    whole = np.array(picture.shape[1::-1])
    scale = (size / whole).max()
    scale = max(scale, min(scale * most_zoom ** random.random(), 1.3))
    width, height = np.minimum(np.divide(size, scale), whole).astype(int)
    left, top = (random.random(2) * (whole - (width, height))).astype(int)
    is_mirrored = random.random() < 0.5

    def framed(frame: Array, interpolation: int) -> Array:
        if interpolation == cv2.INTER_NEAREST:
            interpolation = cv2.INTER_NEAREST_EXACT
        elif scale < 0.6:
            interpolation = cv2.INTER_AREA
        part = cv2.resize(frame[top : top + height, left : left + width], size, interpolation=interpolation)
        return cv2.flip(part, 1) if is_mirrored else part

    return framed


def _grading(random: np.random.Generator) -> Callable[[Array], Array]:
    """Other colours, saturation and contrast, so that no video's own palette is learned."""
    order = random.permutation(3) if random.random() < 0.3 else np.arange(3)
    saturation, contrast = random.uniform(0.5, 1.3), random.uniform(0.75, 1.2)
    mix = contrast * (saturation * np.eye(3)[order] + (1 - saturation) / 3) * random.normal(1, 0.05, (3, 1))
    matrix = np.column_stack([mix, np.full(3, random.uniform(-0.1, 0.5) * 128 * abs(1 - contrast))])
    return lambda bgr: cv2.transform(bgr, matrix)
