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
    """A dim picture, lit most in the middle, as by the camera's own lamp."""
    x, y = stage.grid()
    spot = 1 - stage.between(0, 1.6) * ((x / stage.width - 0.5) ** 2 + (y / stage.height - 0.5) ** 2)
    gain = coloured(spot, np.full(3, stage.scale(0.15, 0.7)))
    return lambda shot: multiply(shot, gain)


def dusk(stage: Stage) -> Step:
    """The light fails, or has failed, until little is left above the sensor's noise."""
    fall, start = stage.scale(2, 15), stage.between(-1, 0.5) * stage.seconds
    gain, add_noise = stage.scale(0.08, 0.5), _noise(stage, stage.scale(3, 13))

    def step(shot: Shot) -> None:
        if share := float(np.clip((shot.time - start) / fall, 0, 1)):
            dim = shot.bgr = cv2.convertScaleAbs(shot.bgr, alpha=gain**share)
            add_noise(shot)
            shot.bgr = cv2.addWeighted(shot.bgr, share, dim, 1 - share, 0)

    return step


def infrared(stage: Stage) -> Step:
    """No colour, and other surfaces are the bright ones."""
    mix = np.tile(stage.random.dirichlet(np.ones(3)) * 1.4 - 0.4 / 3, (3, 1))

    def step(shot: Shot) -> None:
        shot.bgr = cv2.transform(shot.bgr, mix)

    return step


def noise(stage: Stage) -> Step:
    return _noise(stage, stage.scale(0.7, 4) if stage.chance(0.85) else stage.scale(4, 12))


def _noise(stage: Stage, sigma: float) -> Step:
    """Some of it is coarse, as a denoiser leaves it, and it may rise with the sensor's gain."""
    state = stage.switching(3)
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


def tone(stage: Stage) -> Step:
    """Haze, glare on the lens, or a camera's own curve, which objects share with their background."""
    black = stage.between(0, 130) * stage.random.random()
    white, gamma = stage.between(max(black + 90, 170), 290), stage.scale(0.7, 1.4)
    curve = (black + (white - black) * np.linspace(0, 1, 256) ** gamma).clip(0, 255).round().astype(np.uint8)

    def step(shot: Shot) -> None:
        shot.bgr = cv2.LUT(shot.bgr, curve)

    return step


def sharpening(stage: Stage) -> Step:
    """Halos around edges, and colour that bleeds across them, as in analogue video."""
    amount, bleed = stage.between(0, 1.2), (round(stage.scale(2, 8)), round(stage.scale(1, 4)))

    def step(shot: Shot) -> None:
        luma, red, blue = cv2.split(cv2.cvtColor(shot.bgr, cv2.COLOR_BGR2YCrCb))
        luma = cv2.addWeighted(luma, 1 + amount, cv2.blur(luma, (3, 3)), -amount, 0)
        planes = [luma, cv2.blur(red, bleed), cv2.blur(blue, bleed)]
        shot.bgr = cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2BGR)

    return step
