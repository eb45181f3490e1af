"""Background that moves, and weather."""

import cv2
import numpy as np

from pidetect.lab.truth import BACKGROUND, FOREGROUND, UNKNOWN
from training.stage import Array, Shot, Stage, Step, blurred, coloured, lay_over, moved, multiply, overlay


def _wind(stage: Stage, reach: float, where: Array | float = 1.0) -> Step:
    """Bends a picture by up to about `reach` pixels, in boughs, twigs and leaves, and in gusts."""
    x, y = stage.grid()
    sizes = stage.scale(30, 120), stage.scale(10, 30), stage.scale(3, 10)
    fields = [
        stage.lumps(size) * reach * where * weight
        for size, weight in zip(sizes, (1.6, 0.8, 0.5), strict=True)
    ]
    hertz = stage.scale(0.12, 1.5)
    sways = [stage.swaying(hertz * factor) for factor in (1, 2, 4)]
    gusts, calm = stage.swaying(stage.scale(0.03, 0.2)), stage.between(0, 1) ** 2

    def step(shot: Shot) -> None:
        gust = calm + (1 - calm) * min(abs(gusts(shot.time)) * 1.5, 1.3)
        slow, quick, flutter = (np.float32(gust * sway(shot.time)) for sway in sways)
        across, down = x + slow * fields[0] + flutter * fields[2], y + quick * fields[1] + flutter * fields[2]
        shot.bgr = cv2.remap(shot.bgr, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    return step


def swaying(stage: Stage) -> Step:
    """A part of the view itself sways, as a bush, a flag or a curtain does."""
    return _wind(stage, stage.scale(0.7, 8), stage.region(5))


def folds(stage: Stage) -> Step:
    """Of a curtain, a blind or a tarpaulin: long stripes of light and shade that shift in a draught."""
    grain, strength = stage.scale(2, 14), stage.scale(0.06, 0.4)
    squeezed = (stage.width, 2) if stage.chance(0.75) else (2, stage.height)
    where = stage.region(1) * strength
    layers = [cv2.resize(stage.lumps(grain, squeezed), stage.size) * where for _ in range(3)]
    sways = [stage.swaying(stage.scale(0.05, 0.8)) for _ in range(2)]

    def step(shot: Shot) -> None:
        first, second = (np.float32(sway(shot.time)) for sway in sways)
        multiply(shot, cv2.merge([1 + layers[0] + first * layers[1] + second * layers[2]] * 3))

    return step


def foliage(stage: Stage) -> Step:
    """Loose leaves before the view."""
    where, size = stage.region(stage.scale(2, 15)), stage.scale(1, 7)
    count = min(6000, round(stage.scale(0.1, 1.2) * stage.width * stage.height / size**2))
    leaves = np.zeros((stage.height, stage.width, 4), np.uint8)
    colour, light = _green(stage), 0.6 + 0.5 * stage.lumps(stage.scale(8, 40))
    for x, y, keep, shade, angle in stage.random.random((count, 5)) * (*stage.size, 1, 1, 180):
        if keep < where[int(y), int(x)]:
            lit = (colour * (light[int(y), int(x)] + 0.7 * shade - 0.3)).clip(5, 255)
            cv2.ellipse(leaves, ((x, y), (2 * size, size), angle), (*lit, 255), -1)
    return _blown(stage, blurred(leaves, stage.between(0.3, 0.9)), stage.scale(0.7, 12))


def trees(stage: Stage) -> Step:
    """Ragged crowns of any size, mottled at every scale, before the view or the sky."""
    crowns = np.zeros((stage.height, stage.width), np.float32)
    for _ in range(stage.random.integers(1, 6)):
        side = stage.scale(0.06, 0.7) * stage.width
        centre = (stage.random.random(2) * stage.size).tolist()
        cv2.ellipse(crowns, (centre, (side, side * stage.scale(0.6, 2.2)), stage.between(-20, 20)), (1,), -1)
    leaf = stage.scale(1.2, 4)
    mottles = [sum(stage.lumps(leaf * 2.5**octave) * 0.7**octave for octave in range(3)) for _ in range(2)]
    alpha = (6 * (blurred(crowns, stage.scale(2, 10)) + stage.between(0.2, 0.5) * mottles[0]) - 3).clip(0, 1)
    alpha *= blurred(crowns, 5) > 0.02
    bgr = coloured(np.exp(stage.between(0.4, 1.2) * mottles[1]), _green(stage) * stage.between(0.3, 0.8))
    leaves = (np.dstack([bgr.clip(0, 255), np.full_like(alpha, 255)]) * alpha[..., None]).astype(np.uint8)
    blow = _blown(stage, blurred(leaves, stage.between(0.2, 0.7)), stage.scale(0.5, 8))
    blue = stage.between(150, 255) * np.array([1, *np.sort(stage.random.uniform(0.6, 1, 2))[::-1]])
    sky, around = np.full_like(stage.view, blue), (blurred(crowns, 12) * 8).clip(0, 1) * stage.chance(0.5)

    def step(shot: Shot) -> None:
        overlay(shot, sky, around)
        shot.labels[(np.maximum(around, alpha) > 0.3) & (shot.labels == FOREGROUND)] = UNKNOWN
        blow(shot)

    return step


def _green(stage: Stage) -> Array:
    return np.multiply(stage.scale(50, 220), [stage.between(0.2, 0.9), 1, stage.between(0.5, 1.1)])


def _blown(stage: Stage, leaves: Array, reach: float) -> Step:
    """Lays a BGRA picture over the view, bent by the wind."""
    wind = _wind(stage, reach)

    def step(shot: Shot) -> None:
        wind(bent := Shot(shot.time, leaves, shot.labels))
        shot.bgr = lay_over(shot.bgr, bent.bgr)

    return step


def water(stage: Stage) -> Step:
    """Ripples, a fountain or an escalator: a texture that streams over a part of the view."""
    shore = ((stage.grid()[1] - stage.between(-0.2, 0.6) * stage.height) / stage.scale(2, 40)).clip(0, 1)
    where = shore if stage.chance(0.5) else stage.region(stage.scale(1, 6))
    stretch, grain = stage.scale(0.3, 6), stage.scale(1, 7)
    squeezed = (round(stage.width / stretch), stage.height)
    layers = [cv2.resize(stage.lumps(grain, squeezed), stage.size) for _ in range(2)]
    speeds = stage.random.normal(0, stage.scale(3, 120), (2, 2))
    strength, glint = stage.scale(10, 80), stage.chance(0.3)
    level = blurred(stage.view, 15) if stage.chance(0.5) else None

    def step(shot: Shot) -> None:
        if level is not None:  # open water has no detail that stays
            overlay(shot, level, where)
            shot.labels[where > 0.7] = BACKGROUND
            shot.labels[(where > 0.2) & (shot.labels == FOREGROUND)] = UNKNOWN
        first, second = (
            moved(layer, x * shot.time, y * shot.time, stage.size, cv2.BORDER_WRAP)
            for layer, (x, y) in zip(layers, speeds, strict=True)
        )
        waves = np.maximum(first + second, 0) ** 2 if glint else first + second
        shot.bgr = cv2.add(shot.bgr, coloured(waves * where, np.full(3, strength)), dtype=cv2.CV_8U)

    return step


def _veil(stage: Stage, shot: Shot, ink: Array, softness: float, opacity: float) -> None:
    """Lays white over the picture wherever `ink` was drawn on."""
    share = blurred(ink, softness).astype(np.float32) * np.float32(opacity / 255)
    overlay(shot, np.full_like(shot.bgr, 240), share)


def rain(stage: Stage) -> Step:
    drops, length = stage.scale(4, 250), stage.scale(0.03, 0.3) * stage.height
    slant, state = stage.between(-0.4, 0.4), stage.switching(0.5)
    thickness, opacity = max(1, round(stage.scale(0.6, 1 + 25 / drops))), stage.between(0.15, 0.7)

    def step(shot: Shot) -> None:
        ink = np.zeros_like(shot.labels)
        tops = stage.random.random((round(drops * state(shot.time)), 2)) * stage.size
        ends = tops + stage.random.uniform(0.3, 1.3, (len(tops), 1)) * length * np.array([slant, 1])
        cv2.polylines(ink, list(np.stack([tops, ends], 1).astype(np.int32)), False, (255,), thickness)
        _veil(stage, shot, ink, 0.5 * thickness, opacity)

    return step


def snow(stage: Stage) -> Step:
    """Flakes that fall, or dust and insects that drift any way, out of focus in an infrared lamp."""
    is_dust = stage.chance(0.45)
    count = round(stage.scale(2, 25) if is_dust else stage.scale(15, 250))
    start, phase, nearness = (
        stage.random.random((count, 2)),
        stage.random.random(count),
        stage.random.random(count),
    )
    radii = (
        stage.width
        * (stage.scale(0.008, 0.035) if is_dust else stage.scale(0.004, 0.015))
        * (0.3 + nearness**2)
    )
    speed = stage.scale(0.15, 1.5) * (0.4 + nearness[:, None])
    velocity = speed * (stage.random.normal(0, 0.5, (count, 2)) if is_dust else (stage.between(-0.6, 0.6), 1))
    opacity = stage.between(0.12, 0.45) if is_dust else stage.between(0.5, 1)
    softness, state = stage.scale(0.5, 2), stage.switching(0.5)

    def step(shot: Shot) -> None:
        ink = np.zeros_like(shot.labels)
        places = (start + velocity * shot.time + 0.03 * np.sin(2 * shot.time + 7 * phase)[:, None]) % 1
        shown = round(count * state(shot.time))
        for (x, y), radius in zip(
            (4 * places[:shown] * stage.size).astype(int).tolist(), radii, strict=False
        ):
            cv2.circle(ink, (x, y), round(4 * radius), (255,), -1, shift=2)
        _veil(stage, shot, ink, softness, opacity)

    return step


def web(stage: Stage) -> Step:
    """Threads just before the lens."""
    ends = stage.random.uniform(-0.3, 1.3, (stage.random.integers(1, 9), 2, 2)) * stage.size
    thickness, opacity = round(stage.scale(1, 4)), stage.between(0.3, 0.9)
    ink = cv2.polylines(
        np.zeros(stage.size[::-1], np.uint8), list(ends.astype(np.int32)), False, (255,), thickness
    )
    wind = _wind(stage, stage.scale(1, 8))

    def step(shot: Shot) -> None:
        bent = Shot(shot.time, ink, shot.labels)
        wind(bent)
        _veil(stage, shot, bent.bgr, 0.6 * thickness, opacity)

    return step


def fog(stage: Stage) -> Step:
    density = (stage.between(0.3, 0.8) * (1 + 0.15 * stage.lumps(stage.width / 2))).clip(0, 0.9)
    haze, state = (
        np.full_like(stage.view, round(stage.between(110, 210))),
        stage.switching(stage.scale(2, 10)),
    )
    return lambda shot: overlay(shot, haze, density * np.float32(state(shot.time)))
