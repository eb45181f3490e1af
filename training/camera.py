"""What the camera and its link do to the picture."""

import cv2
import numpy as np

from pidetect.lab.truth import BACKGROUND, UNKNOWN
from training.stage import Shot, Stage, Step, blurred, coloured, multiply


def shake(stage: Stage) -> Step:
    """It swings, rolls a little, and smears the picture as it goes."""
    reach, hertz = stage.scale(0.001, 0.035) * stage.width, stage.scale(0.4, 7)
    sways = [stage.swaying(hertz) for _ in range(3)]
    amounts = reach * np.array([stage.between(0.2, 1), stage.between(0.2, 1), stage.between(0, 0.12)])
    exposure = stage.scale(0.002, 0.03)

    def step(shot: Shot) -> None:
        now, before = (amounts * [sway(time) for sway in sways] for time in (shot.time, shot.time - exposure))
        warp = cv2.getRotationMatrix2D((stage.width / 2, stage.height / 2), now[2], 1)
        warp[:, 2] += now[:2]
        shot.bgr = cv2.warpAffine(shot.bgr, warp, stage.size, borderMode=cv2.BORDER_REFLECT)
        shot.bgr = cv2.blur(shot.bgr, 2 * (np.abs(now - before)[:2] // 2).astype(int) + 1)
        shot.labels = cv2.warpAffine(
            shot.labels, warp, stage.size, flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,)
        )

    return step


def refocusing(stage: Stage) -> Step:
    sway, sigma, breathing = stage.swaying(stage.scale(0.1, 0.6)), stage.scale(1, 4), stage.between(0, 0.02)

    def step(shot: Shot) -> None:
        if (hunt := sway(shot.time)) > 0:
            zoom = cv2.getRotationMatrix2D((stage.width / 2, stage.height / 2), 0, 1 + breathing * hunt)
            shot.bgr = cv2.warpAffine(blurred(shot.bgr, sigma * hunt), zoom, stage.size)
            shot.labels = cv2.warpAffine(shot.labels, zoom, stage.size, flags=cv2.INTER_NEAREST)

    return step


def lost_packets(stage: Stage) -> Step:
    """A decoder repeats the last good row down to the bottom."""
    sway = stage.swaying(stage.scale(0.1, 0.5))

    def step(shot: Shot) -> None:
        if shot.time > 2 and (share := sway(shot.time)) > 0.3:
            top = max(8, int(stage.height * (1.15 - share)) // 8 * 8)
            shot.bgr[top:], shot.labels[top:] = shot.bgr[top - 1], BACKGROUND

    return step


def clock(stage: Stage) -> Step:
    place = (stage.random.random(2) * stage.size * (0.6, 0.9) + (0, 12)).astype(int).tolist()
    scale, start, level = (
        stage.between(0.3, 0.6) * stage.width / 320,
        stage.between(0, 1e6),
        255 * stage.chance(0.85),
    )

    def step(shot: Shot) -> None:
        text = f"{int(start + shot.time):07,}".replace(",", ":")
        cv2.putText(shot.bgr, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, (level,) * 3, 1 + (scale > 0.5))

    return step


def night(stage: Stage) -> Step:
    """A dim picture, lit most in the middle."""
    x, y = stage.grid()
    spot = 1 - stage.between(0, 1.6) * ((x / stage.width - 0.5) ** 2 + (y / stage.height - 0.5) ** 2)
    gain = coloured(spot, np.full(3, stage.scale(0.15, 0.7)))
    return lambda shot: multiply(shot, gain)


def infrared(stage: Stage) -> Step:
    """No colour, and other surfaces are the bright ones."""
    mix = np.tile(stage.random.dirichlet(np.ones(3)) * 1.4 - 0.4 / 3, (3, 1))

    def step(shot: Shot) -> None:
        shot.bgr = cv2.transform(shot.bgr, mix)

    return step


def noise(stage: Stage) -> Step:
    """Some of it is coarse, as a denoiser leaves it, and it may rise with the sensor's gain."""
    sigma, state = stage.scale(0.7, 4) if stage.chance(0.8) else stage.scale(4, 12), stage.switching(3)
    rise, shape = stage.between(0, 1.5) * stage.chance(0.2), (2 * stage.height, stage.width)
    shared, own = (stage.random.standard_normal((*shape, count), np.float32) for count in (1, 3))
    bank = blurred(shared + np.float32(stage.between(0.1, 0.7)) * own, stage.between(0, 0.9))
    bank = (bank / bank.std()).reshape(-1, 3)

    def step(shot: Shot) -> None:
        start = stage.random.integers(len(bank) // 2)
        grain = bank[start : start + len(bank) // 2].reshape(shot.bgr.shape)
        shot.bgr = cv2.addWeighted(
            shot.bgr, 1, grain, sigma * (1 + rise * state(shot.time)), 0, dtype=cv2.CV_8U
        )

    return step


def compression(stage: Stage) -> Step:
    quality = [cv2.IMWRITE_JPEG_QUALITY, round(stage.between(20, 85))]

    def step(shot: Shot) -> None:
        shot.bgr = np.asarray(cv2.imdecode(cv2.imencode(".jpg", shot.bgr, quality)[1], cv2.IMREAD_COLOR))

    return step
