"""Changes of light, none of which is an object."""

import cv2
import numpy as np

from training.stage import Array, Shot, Stage, Step, blurred, coloured, moved, multiply


def _tint(stage: Stage, strength: float) -> Array:
    return np.asarray(1 + stage.random.normal(0, strength) * np.array([-1, 0, 1]))


def exposure(stage: Stage) -> Step:
    """The whole picture's gain, tone curve and white balance, in steps or slowly."""
    state = stage.switching(stage.scale(0.02, 5))
    gain, gamma = np.log(stage.scale(0.4, 1.7) * _tint(stage, 0.06)), stage.between(-0.35, 0.35)
    flicker, levels = stage.scale(0.002, 0.04), np.linspace(0, 1, 256)[:, None, None]

    def step(shot: Shot) -> None:
        share = state(shot.time)
        curve = 255 * levels ** (1 + gamma * share) * np.exp(gain * share + stage.random.normal(0, flicker))
        shot.bgr = cv2.LUT(shot.bgr, curve.clip(0, 255).round().astype(np.uint8))

    return step


def _surfaces(stage: Stage) -> Array:
    """From 0 to 1, and even within each surface of the view, for each is turned its own way to a lamp."""
    flat = cv2.medianBlur(stage.view, 2 * int(stage.random.integers(1, 5)) + 1)
    mix = cv2.transform(flat, stage.random.dirichlet(np.ones(3))[None])
    knots = stage.random.random(stage.random.integers(2, 7))
    return np.interp(mix, np.linspace(mix.min(), int(mix.max()) + 1, len(knots)), knots).astype(np.float32)


def lamp(stage: Stage) -> Step:
    """A lamp or the sun comes and goes, with pools, hard edges and shadows of its own."""
    field = (
        stage.region(stage.scale(1, 60)) if stage.chance(0.7) else 0.7 + 0.5 * stage.lumps(stage.width / 2)
    )
    if stage.chance(0.6):
        field = field * (1 - stage.between(0.3, 1) * _surfaces(stage))
    gain = np.log(stage.scale(1.25, 3.5)) * stage.random.choice([-1, 0.7])
    logs = coloured(field, gain * _tint(stage, 0.12))
    state, switched = (
        stage.switching(stage.scale(0.02, 0.2) if stage.chance(0.55) else stage.scale(0.3, 5)),
        cv2.exp(logs),
    )

    def step(shot: Shot) -> None:
        if share := state(shot.time):
            multiply(shot, switched if share == 1 else cv2.exp(logs * np.float32(share)))

    return step


def lights_out(stage: Stage) -> Step:
    """A room's main lamp goes off and on. Some light comes from elsewhere, and the exposure adapts."""
    elsewhere = stage.region(stage.scale(3, 50)) * _surfaces(stage) * stage.between(0, 0.7)
    dark = coloured(stage.scale(0.06, 0.4) * (0.6 + 0.8 * _surfaces(stage)) + elsewhere, _tint(stage, 0.2))
    state, lag, recovery = stage.switching(stage.scale(0.02, 0.3)), stage.scale(0.2, 3), stage.between(0, 1)

    def step(shot: Shot) -> None:
        adapted = np.mean([state(shot.time - lag * part / 6) for part in range(6)])
        multiply(shot, (1 + (dark - 1) * np.float32(state(shot.time))) * np.float32(1 + recovery * adapted))

    return step


def screen(stage: Stage) -> Step:
    """A monitor's rolling bar, or a sign that blinks."""
    left, top = stage.random.uniform(0, 0.7, 2) * stage.size
    width, height = stage.random.uniform(0.05, 0.4, 2) * stage.size
    place = np.s_[int(top) : int(top + height), int(left) : int(left + width)]
    rows = np.linspace(0, stage.chance(0.7) * stage.between(0.5, 1.5), len(stage.view[place]))[:, None, None]
    hertz, duty, gain, glow = (
        stage.scale(0.4, 6),
        stage.between(0.15, 0.6),
        stage.scale(0.4, 2.2),
        stage.between(0, 50),
    )

    def step(shot: Shot) -> None:
        is_lit = (rows + hertz * shot.time) % 1 < duty
        shot.bgr[place] = np.where(is_lit, shot.bgr[place] * gain + glow * (gain > 1), shot.bgr[place]).clip(
            0, 255
        )

    return step


def clouds(stage: Stage) -> Step:
    """Their shadows drift over the ground, or they drift over a part of the view, as the sky."""
    field = np.tanh(stage.scale(1, 6) * stage.lumps(stage.scale(0.1, 1.2) * stage.width))
    depth = stage.between(0.1, 0.35) * _tint(stage, 0.2)
    where = coloured(stage.region(1) if stage.chance(0.4) else _surfaces(stage) / 2 + 0.5, depth)
    x, y = stage.scale(0.01, 0.4) * stage.width * stage.random.normal(0, (1, 0.3))

    def step(shot: Shot) -> None:
        now = moved(field, x * shot.time, y * shot.time, stage.size, cv2.BORDER_REFLECT)
        multiply(shot, 1 + cv2.merge([now] * 3) * where)

    return step


def beam(stage: Stage) -> Step:
    """Headlights or a torch sweep over the view."""
    x, y = stage.grid()
    radii = stage.scale(0.06, 0.3) * stage.width * np.array([1, stage.between(0.35, 1.2)])
    distance = ((x - stage.width / 2) / radii[0]) ** 2 + ((y - stage.height / 2) / radii[1]) ** 2
    pool = np.exp(-(distance ** stage.scale(1, 3))).astype(np.float32)
    strength = stage.scale(0.5, 3.5) * _tint(stage, 0.1)
    across, down = stage.swaying(stage.scale(0.05, 0.5)), stage.swaying(stage.scale(0.03, 0.2))
    glare = stage.between(0, 40) * stage.chance(0.3)

    def step(shot: Shot) -> None:
        now = moved(pool, stage.width * across(shot.time), stage.height / 2 * down(shot.time), stage.size)
        multiply(shot, 1 + coloured(now, strength))
        shot.bgr = cv2.add(shot.bgr, coloured(now, np.full(3, glare)), dtype=cv2.CV_8U)

    return step


def banding(stage: Stage) -> Step:
    """Mains flicker under a rolling shutter."""
    rows = np.arange(stage.height, dtype=np.float32) / (stage.scale(0.1, 0.8) * stage.height)
    depth, hertz, state = stage.scale(0.03, 0.2), stage.scale(0.1, 5), stage.switching(0.01)

    def step(shot: Shot) -> None:
        gain = 1 + depth * state(shot.time) * np.sin(2 * np.pi * (rows + hertz * shot.time))
        multiply(shot, np.repeat(gain.astype(np.float32), 3 * stage.width).reshape(shot.bgr.shape))

    return step


def dapples(stage: Stage) -> Step:
    """The shadows of leaves in the wind."""
    pattern = blurred((stage.lumps(stage.scale(4, 25)) > 0).astype(np.float32), stage.scale(0.8, 3))
    depth = coloured(stage.region(8), stage.between(0.15, 0.55) * _tint(stage, 0.08))
    reach, sway = stage.scale(1, 10), [stage.swaying(stage.scale(0.2, 1.5)) for _ in range(2)]

    def step(shot: Shot) -> None:
        now = moved(
            pattern, reach * sway[0](shot.time), reach * sway[1](shot.time), stage.size, cv2.BORDER_REFLECT
        )
        multiply(shot, 1 - cv2.merge([now] * 3) * depth)

    return step
