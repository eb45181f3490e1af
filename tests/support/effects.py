"""Light, weather and camera trouble, as effects for a `Stage`."""

import cv2
import numpy as np

from tests.support.stage import SUBPIXEL_BITS, blend, ramp


def lighting(gain_of):
    """Multiply by `gain_of(time, x, y)`: a number, or a field over the picture."""

    def effect(stage):
        x, y = stage.grid()

        def step(shot):
            gain = gain_of(shot.time, x, y)
            if np.ndim(gain):
                gain = cv2.merge([gain.astype(np.float32)] * 3)
                shot.bgr = cv2.multiply(shot.bgr, gain, dtype=cv2.CV_8U)
            else:
                shot.bgr = cv2.convertScaleAbs(shot.bgr, alpha=float(gain))

        return step

    return effect


def sweeping_shadow(start, seconds, depth, softness):
    """A slanted band of shade with a wavy border crosses the view. `softness` is that border's width."""

    def gain(time, x, y):
        middle = 3.2 * (time - start) / seconds - 1
        within = 0.4 - np.abs(x + 0.3 * y + 0.04 * np.sin(9 * y) - middle)
        return 1 - depth * np.clip(within / softness + 0.5, 0, 1)

    return lighting(gain)


def lamp(on, off, strength, radius, *, rise=0.0, edge=None):
    """A pool of light that fades outwards or, given `edge`, ends within that width."""

    def gain(time, x, y):
        lit = ramp(time, on, rise) - ramp(time, off, rise)
        if not lit:
            return 1
        distance = np.hypot(x - 0.6, y - 0.55)
        pool = np.clip((radius - distance) / edge, 0, 1) if edge else np.exp(-((distance / radius) ** 2))
        return 1 + strength * lit * pool

    return lighting(gain)


def steps(*changes):
    """The exposure jumps to each (time, gain)."""
    return lighting(lambda time, x, y: next((gain for at, gain in changes[::-1] if time >= at), 1))


def tone_curve(start, end, gamma, tint=(1, 1, 1)):
    curve = (255 * (np.arange(256)[:, None, None] / 255) ** gamma * tint).clip(0, 255).astype(np.uint8)

    def step(shot):
        if start <= shot.time < end:
            shot.bgr = cv2.LUT(shot.bgr, curve)

    return lambda stage: step


def noise(sigma_of):
    """Gaussian noise. Most of it is shared by the channels, so that it is as strong in grey."""

    def effect(stage):
        count = stage.width * stage.height
        shared, own = (stage.random.standard_normal((2 * count, n), np.float32) for n in (1, 3))
        bank = 0.97 * shared + 0.25 * own

        def step(shot):
            offset = stage.random.integers(count)
            grain = bank[offset : offset + count].reshape(shot.bgr.shape)
            shot.bgr = cv2.addWeighted(shot.bgr, 1, grain, sigma_of(shot.time), 0, dtype=cv2.CV_8U)

        return step

    return effect


def dusk(start, seconds, level=15):
    """The light falls until the picture's mean is `level`."""

    def step(shot):
        gain = (level / cv2.mean(shot.bgr)[1]) ** ramp(shot.time, start, seconds)
        shot.bgr = cv2.convertScaleAbs(shot.bgr, alpha=gain)

    return lambda stage: step


def infrared(start, end, flash=0.2):
    """A flash at each switch. Between them: grey, plants pale, another curve, and a lamp's hot spot."""

    def effect(stage):
        x, y = stage.grid()
        beam = 1.15 - 1.1 * ((x - 0.5) ** 2 + (y - 0.55) ** 2)
        curve = (255 * (np.arange(256) / 255) ** 0.6).astype(np.uint8)

        def step(shot):
            if start <= shot.time < end:
                grey = cv2.LUT(cv2.transform(shot.bgr, np.array([[-0.45, 0.85, 0.5]])), curve)
                shot.bgr = cv2.merge([cv2.multiply(grey, beam, dtype=cv2.CV_8U)] * 3)
            if start <= shot.time < start + flash or end <= shot.time < end + flash:
                shot.bgr = cv2.convertScaleAbs(shot.bgr, alpha=2.5, beta=70)

        return step

    return effect


def fog(start, seconds, density):
    """Haze that takes away `density` of the contrast, more towards the top, and blurs the rest."""

    def effect(stage):
        depth = 1 - 0.12 * stage.grid()[1]
        haze = np.full((stage.height, stage.width, 3), 185, np.uint8)

        def step(shot):
            thickness = ramp(shot.time, start, seconds)
            blurred = cv2.GaussianBlur(shot.bgr, (0, 0), 0.01 + thickness * stage.width / 400)
            shot.bgr = blend(blurred, haze, depth * np.float32(density * thickness))

        return step

    return effect


def _fine(*coordinates):
    return tuple(round(each * (1 << SUBPIXEL_BITS)) for each in coordinates)


def _veil(shot, ink, opacity):
    """Lay white over the picture, wherever `ink` has been drawn on."""
    light = cv2.multiply(255 - shot.bgr, cv2.merge([ink] * 3), scale=opacity / 255)
    shot.bgr = cv2.add(shot.bgr, light)


def rain(start, drops, long, wide):
    """Streaks that are somewhere else in each frame."""

    def effect(stage):
        thickness = max(1, round(wide * stage.width))

        def step(shot):
            ink = np.zeros_like(shot.truth)
            for x, y, reach, slant in stage.random.random((round(drops * ramp(shot.time, start, 0.3)), 4)):
                top = np.array([x, y - long / 2]) * stage.size
                end = top + np.array([0.1 + 0.15 * slant, 1]) * long * (0.4 + reach) * stage.height
                cv2.line(ink, _fine(*top), _fine(*end), 255, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
            _veil(shot, ink, 0.6)

        return step

    return effect


def snow(start, flakes, radius, speed, wind=0.2):
    """Flakes that can be followed all the way down. Nearer ones are larger and faster, and fewer."""

    def effect(stage):
        across, delay, phase, nearness = stage.random.random((4, flakes))
        nearness = 0.3 + 0.7 * nearness**3

        def step(shot):
            ink = np.zeros_like(shot.truth)
            fallen = (shot.time - start) * speed * nearness - 1.1 * delay
            xs = (across + wind * fallen + 0.02 * nearness * np.sin(2 * shot.time + 7 * phase)) % 1
            ys = fallen % 1.1 - 0.05
            for x, y, near in np.column_stack([xs * stage.width, ys * stage.height, nearness])[fallen > 0]:
                (size,) = _fine(radius * near * stage.width)
                cv2.circle(ink, _fine(x, y), size, 255, -1, cv2.LINE_AA, SUBPIXEL_BITS)
            _veil(shot, ink, 0.85)

        return step

    return effect


def insects(start, end, count, radius, pace):
    """Bright blurs that dart about and beat their wings. `pace` is about their turns a second."""

    def effect(stage):
        rates = 2 * np.pi * pace * stage.random.uniform(0.8, 1.2, (count, 2, 3)) * (0.2, 0.6, 1.7)
        phases = stage.random.uniform(0, 2 * np.pi, rates.shape)

        def step(shot):
            if not start <= shot.time < end:
                return
            ink = np.zeros_like(shot.truth)
            for place in 0.5 + (np.sin(rates * shot.time + phases) * (0.4, 0.15, 0.06)).sum(axis=2):
                axes = _fine(*radius * stage.width * stage.random.uniform((0.8, 0.4), (1.2, 1)))
                angle = stage.random.uniform(0, 180)
                cv2.ellipse(
                    ink, _fine(*place * stage.size), axes, angle, 0, 360, 255, -1, shift=SUBPIXEL_BITS
                )
            _veil(shot, cv2.blur(ink, (1 + int(radius * stage.width / 2),) * 2), 0.9)

        return step

    return effect


def _swaying(stage, layer, reach):
    """A function from a time to `layer` bent by gusts of wind, by up to about `reach` of the width."""
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in stage.size))
    bends = [
        (stage.lumps(across) + lean) * reach * stage.width for across, lean in ((3, 0.6), (7, 0), (14, 0))
    ]

    def at(time):
        gust = 0.75 + 0.25 * np.sin(0.7 * time + 1)
        slow, quick, flutter = (np.float32(gust * np.sin(2 * np.pi * hz * time)) for hz in (0.45, 1.1, 2.7))
        across = x + slow * bends[0] + quick / 2 * bends[1]
        down = y + quick / 3 * bends[0] + flutter / 3 * bends[2]
        return cv2.remap(layer, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    return at


def foliage(reach, cover):
    """Sunlit leaves over about `cover` of the view, from the top left."""

    def effect(stage):
        leaves = np.zeros((stage.height, stage.width, 4), np.uint8)
        for x, y, shade, angle in stage.random.random((3000, 4)):
            if x * 0.6 + y < 1.6 * (cover / 2) ** 0.5 + 0.15 * np.sin(14 * x) * shade:
                centre = (round(x * stage.width), round(y * stage.height))
                axes = (max(2, stage.width // 70), max(1, stage.width // 150))
                colour = (15 + 70 * shade, 45 + 170 * shade, 20 + 120 * shade, 255)
                cv2.ellipse(leaves, centre, axes, 180 * angle, 0, 360, colour, -1)
        bent = _swaying(stage, leaves, reach)

        def step(shot):
            now = bent(shot.time)
            cv2.copyTo(cv2.cvtColor(now, cv2.COLOR_BGRA2BGR), now[..., 3] >> 7, shot.bgr)

        return step

    return effect


def web(reach):
    """Bright, blurred threads just before the lens."""

    def effect(stage):
        ink = np.zeros((stage.height, stage.width), np.uint8)
        hub, thickness = np.array([0.75, 0.25]) * stage.size, max(1, stage.width // 200)
        spokes = np.exp(1j * np.linspace(0, 2 * np.pi, 9, endpoint=False)).view(float).reshape(-1, 2)
        rings = [hub + spokes * size * stage.width for size in (0.08, 0.17, 0.28)]
        lines = [np.array([hub, hub + spoke * stage.width]) for spoke in spokes]
        cv2.polylines(ink, [each.astype(np.int32) for each in rings + lines], True, 255, thickness)
        bent = _swaying(stage, cv2.GaussianBlur(ink, (0, 0), thickness * 0.7), reach)
        return lambda shot: _veil(shot, bent(shot.time), 0.9)

    return effect


def _point_camera(shot, across, down, degrees):
    height, width = shot.truth.shape
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    warp[:, 2] += (across * width, down * width)
    shot.bgr = cv2.warpAffine(shot.bgr, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
    shot.truth = cv2.warpAffine(shot.truth, warp, (width, height), flags=cv2.INTER_NEAREST)


def shake(start, reach, degrees, hertz):
    """The camera swings by up to `reach` of the width, and rolls a little."""

    def effect(stage):
        rates = 2 * np.pi * hertz * stage.random.uniform(0.8, 1.2, (3, 3)) * (0.4, 1, 2.3)
        phases = stage.random.uniform(0, 2 * np.pi, rates.shape)

        def step(shot):
            swing = np.sin(rates * shot.time + phases) @ (0.4, 0.4, 0.2) * ramp(shot.time, start, 0.3)
            _point_camera(shot, *swing * (reach, reach, degrees))

        return step

    return effect


def turn(start, seconds, across, down, degrees):
    def step(shot):
        if share := ramp(shot.time, start, seconds):
            _point_camera(shot, share * across, share * down, share * degrees)

    return lambda stage: step


def cover(start, end, seconds, colour):
    """Something out of focus slides over the lens in `seconds`, and off again at `end`."""

    def effect(stage):
        x, y = stage.grid()
        edge = x + 0.1 * np.sin(11 * y)
        hand = ((1 + 0.25 * stage.lumps(4))[..., None] * colour).clip(0, 255).astype(np.uint8)

        def step(shot):
            if share := ramp(shot.time, start, seconds) - ramp(shot.time, end, seconds):
                hidden = np.clip((1.35 * share - 0.1 - edge) / 0.15, 0, 1)
                shot.bgr = blend(shot.bgr, hand, hidden)
                shot.truth[hidden > 0.5] = 0

        return step

    return effect
