"""Things that must be found: real cut-outs and drawn shapes, on their routes."""

from collections.abc import Callable

import cv2
import numpy as np

from pidetect.lab.truth import FOREGROUND, UNKNOWN
from training.footage import Footage
from training.shadows import Shadow, casts, shade
from training.stage import Array, Shot, Stage, Step, blurred, lay_over, moved, window_on

SIDE = 96
"""Pixels, of a drawn shape before it is scaled."""
GRAIN_SIGMA = 32
"""Levels about 128, of the noise that each object takes a share of."""


def objects(stage: Stage, footage: Footage, cell: int) -> Step:
    """From one object to a crowd, of about one size and under one light."""
    count = round(stage.scale(*((4, 20) if stage.chance(0.2) else (1, 4))))
    height = (
        stage.scale(2.5, 14)
        if stage.chance(0.1 + 0.06 * cell)
        else stage.scale(12, 1.6 * stage.height / count**0.4)
    )
    side_effects = casts(stage, height)
    movers = [_Mover(stage, footage, height * stage.scale(0.6, 1.5), cell) for _ in range(count)]
    noise = stage.random.standard_normal((2 * stage.height, stage.width), np.float32)
    grain = cv2.merge([(128.5 + GRAIN_SIGMA * noise).clip(0, 255).astype(np.uint8)] * 3)

    def step(shot: Shot) -> None:
        sprites = [(mover, *mover.at(shot.time)) for mover in movers]
        sprites.sort(key=lambda each: each[2][1] + len(each[1]))
        for _, sprite, corner in sprites:
            for effect in side_effects:
                effect.cast(shot, sprite, corner)
        for mover, sprite, corner in sprites:
            mover.paint(shot, sprite, corner, grain[stage.random.integers(stage.height) :])

    return step


def passing_shadows(stage: Stage, footage: Footage) -> Step:
    """Of things that are out of view."""
    shadow = Shadow(np.eye(2), (0, 0), stage.scale(0.4, 6), 0, shade(stage, 0.2, 0.7))
    mover = _Mover(stage, footage, stage.scale(0.2, 1.2) * stage.height, 1)

    def step(shot: Shot) -> None:
        shadow.cast(shot, *mover.at(shot.time))

    return step


class _Mover:
    def __init__(self, stage: Stage, footage: Footage, height: float, cell: int) -> None:
        poses = _cut_out(stage, footage) if footage.cut_outs and stage.chance(0.65) else _shape(stage)
        if stage.chance(0.12):  # lying down, or seen from above
            poses = [cv2.transpose(pose) for pose in poses]
        # A boat or a bus is longer than the network can see, and must not be taken for a band of light.
        stretch = stage.scale(1.5, 7) if stage.chance(0.17) else stage.scale(0.8, 1.25)
        height = min(height, 0.9 * stage.width / stretch) if stretch > 1.5 else height
        self._route, self._sets_off = _route(stage, height, height * max(stretch, 1))
        repaint = _repainting(stage, footage, self._route(stage.seconds / 2))
        scale = height / np.median([max(pose.shape[0], 0.6 * pose.shape[1]) for pose in poses])
        softness, mirror = stage.scale(0.25, 1.5), stage.random.choice([-1, 1])
        self._poses = [
            _scaled(repaint(pose[:, ::mirror]), (scale * stretch, scale), softness) for pose in poses
        ]
        if stage.chance(0.15):
            self._poses = _patterned(stage, self._poses)
        self._grain = stage.scale(0.4, 3) / GRAIN_SIGMA
        self._stride = height * stage.between(0.05, 0.2)
        self._fidget = stage.scale(0.2, 8) * stage.chance(0.6)
        self._exposure = min(stage.period, stage.scale(0.004, 0.06))
        # An object too small to cover half of a cell must be found all the same.
        self._growth = max(0, round(1.6 * cell - 0.5 * height))
        self._travelled, self._place = 0.0, self._route(0)

    def at(self, time: float) -> tuple[Array, Array]:
        """Its BGRA picture, with the colours multiplied by the alpha, and its top left corner."""
        place = self._route(time)
        self._travelled += float(np.hypot(*place - self._place))
        self._place = place
        phase = self._travelled / self._stride + self._fidget * max(0, time - self._sets_off)
        last = len(self._poses) - 1
        sprite = self._poses[abs(int(phase) % max(1, 2 * last) - last)]
        smear = np.abs(place - self._route(time - self._exposure)).round().astype(int).clip(0, 12)
        if smear.max() > 1:
            sprite = cv2.blur(np.pad(sprite, ((smear[1] // 2,) * 2, (smear[0] // 2,) * 2, (0, 0))), smear + 1)
        return sprite, place - np.array(sprite.shape[1::-1]) / 2

    def paint(self, shot: Shot, sprite: Array, corner: Array, grain: Array) -> None:
        """Without the `grain`, a pasted object could be told from a real video by its calm."""
        margin = self._growth + 1
        if window := window_on(shot, corner - margin, corner + sprite.shape[1::-1] + margin):
            place, origin, size = window
            x, y = corner - origin
            sprite = moved(sprite, x, y, size)
            alpha = sprite[..., 3]
            painted = lay_over(shot.bgr[place], sprite)
            noisy = cv2.addWeighted(painted, 1, grain[place], self._grain, -128 * self._grain)
            shot.bgr[place] = cv2.copyTo(noisy, alpha >> 7, painted)
            if self._growth:
                alpha = cv2.dilate(alpha, np.ones((self._growth + 1,) * 2, np.uint8))
            # Nothing can tell that something is an object until it has moved.
            shot.labels[place][alpha > 120] = FOREGROUND if shot.time > self._sets_off else UNKNOWN


def _route(stage: Stage, height: float, length: float) -> tuple[Callable[[float], Array], float]:
    """Its centre at any time, and when it first moves. Some are in view from the start, and some stop."""
    size = np.array(stage.size)
    speed = min(max(height, 15) * stage.scale(0.25, 5), 1.5 * stage.width)
    speed = max(speed, 0.7 * stage.width / stage.seconds)

    home, stays_home = stage.random.uniform(0.1, 0.9, 2) * size, stage.chance(0.06)

    def inside() -> Array:
        if stays_home:
            return np.asarray(home + stage.random.normal(0, 0.2 * height, 2))
        return np.asarray(stage.random.uniform(0.05, 0.95, 2) * size)

    def outside() -> Array:
        place, axis = inside(), int(stage.chance(0.25))
        margin = (length, height)[axis]
        place[axis] = stage.random.choice([-margin, size[axis] + margin])
        return place

    is_present = stays_home or stage.chance(0.2)
    places = [inside() if is_present else outside()]
    times = [stage.between(0, 0.6 if is_present else 0.4) * stage.seconds * stage.chance(0.6)]
    while times[-1] < stage.seconds:
        goal = outside() if stage.chance(0.4) and not stays_home else inside()
        times.append(times[-1] + float(np.hypot(*goal - places[-1])) / (speed * stage.scale(0.7, 1.4)))
        places.append(goal)
        if stage.chance(0.5):
            times.append(times[-1] + stage.scale(0.7, 3 if stays_home else 30))
            places.append(goal)
    xs, ys = np.transpose(places)
    return lambda time: np.array([np.interp(time, times, xs), np.interp(time, times, ys)]), times[0]


def _cut_out(stage: Stage, footage: Footage) -> list[Array]:
    sequences = footage.cut_outs[stage.random.integers(len(footage.cut_outs))]
    return sequences[stage.random.integers(len(sequences))]


def _shape(stage: Stage) -> list[Array]:
    """A body, which may be boxy, with limbs that swing, in a few flat colours."""
    axes = np.array([stage.between(0.12, 0.48), stage.between(0.18, 0.33)]) * SIDE
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.column_stack([np.cos(turn), np.sin(turn)])
    body = (
        np.sign(ring) * np.abs(ring) ** stage.between(0.2, 1.2) * axes * stage.random.normal(1, 0.04, (24, 1))
    )
    limbs = stage.random.uniform((0, 0.3, 3, -0.5), (2 * np.pi, 0.46, 13, 0.5), (stage.random.integers(6), 4))
    colours = np.zeros((SIDE, SIDE, 3), np.uint8)
    for part in range(stage.random.integers(1, 7)):
        left, top = stage.random.integers(SIDE * 3 // 4, size=2) * (part > 0)
        right, bottom = (left, top) + stage.random.integers(8, SIDE, 2) + SIDE * (part == 0)
        colours[top:bottom, left:right] = _colour(stage)
    if stage.chance(0.6):  # windows, wheels, straps and print
        ink = [_colour(stage) for _ in range(3)]
        for _ in range(round(stage.scale(2, 30))):
            left, top = stage.random.integers(SIDE, size=2)
            colours[top : top + round(stage.scale(1, 30)), left : left + round(stage.scale(1, 50))] = ink[
                stage.random.integers(3)
            ]
    poses = []
    for swing in np.linspace(-1, 1, 6):
        alpha = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [(body + SIDE / 2).astype(np.int32)], (255,))
        for angle, length, thickness, reach in limbs:
            tip = SIDE * (
                0.5 + length * np.array([np.cos(angle + swing * reach), np.sin(angle + swing * reach)])
            )
            cv2.line(alpha, (SIDE // 2, SIDE // 2), tip.astype(int).tolist(), (255,), int(thickness))
        x, y, width, height = cv2.boundingRect(alpha)
        poses.append(np.dstack([colours, alpha])[y : y + height, x : x + width])
    return poses


def _colour(stage: Stage) -> Array:
    """Mostly dull, as clothes and coats are."""
    level = stage.scale(15, 240) if stage.chance(0.6) else stage.between(30, 245)
    return np.asarray(level * np.exp(stage.random.normal(0, stage.scale(0.03, 0.9), 3))).clip(0, 255)


def _repainting(stage: Stage, footage: Footage, place: Array) -> Callable[[Array], Array]:
    """Gives the poses of one object other colours, another texture, or the colour of their background."""
    x, y = np.clip(place, 20, np.array(stage.size) - 20).astype(int)
    behind = stage.view[y - 20 : y + 20, x - 20 : x + 20].mean((0, 1))
    photograph = footage.photographs[stage.random.integers(len(footage.photographs))]
    side = int(stage.scale(20, min(photograph.shape[:2])))
    top, left = (stage.random.integers(length - side + 1) for length in photograph.shape[:2])
    texture, textured = photograph[top : top + side, left : left + side], stage.chance(0.2)
    folds = 1 + stage.scale(0.03, 0.3) * stage.lumps(stage.scale(5, 40), (SIDE, SIDE))
    order, saturation = stage.random.permutation(3), stage.between(0.1, 1.2)
    gain, contrast = stage.scale(0.45, 1.6), stage.scale(0.3, 1.1)
    mean, black = None if stage.chance(0.5) else _colour(stage), stage.between(0, 20)
    if (kind := stage.random.random()) < 0.15:
        mean = behind * stage.scale(1.1, 1.7) ** stage.random.choice([-1, 1]) + stage.random.normal(0, 6, 3)
    elif kind < 0.27:  # a black coat
        mean, contrast = stage.between(10, 45) + stage.random.normal(0, 4, 3), contrast / 3
    elif kind < 0.37:  # white, or overexposed
        mean, saturation = np.full(3, stage.between(170, 290)), saturation / 3

    def repaint(pose: Array) -> Array:
        size = pose.shape[1::-1]
        bgr = (cv2.resize(texture, size) if textured else pose[..., order]).astype(np.float32)
        grey = bgr.mean(2, keepdims=True)
        bgr = (grey + saturation * (bgr - grey)) * gain
        if mean is not None:
            bgr = mean + contrast * (bgr - bgr[pose[..., 3] > 0].mean(0))
        bgr = np.maximum(bgr, black) * cv2.resize(folds, size)[..., None]
        return np.dstack([bgr.clip(0, 255) * (pose[..., 3:] / 255), pose[..., 3]]).astype(np.uint8)

    return repaint


def _patterned(stage: Stage, poses: list[Array]) -> list[Array]:
    """Print, checks or fur, too fine for cells to show. Only the keypoints see it."""
    height, width = np.max([pose.shape[:2] for pose in poses], 0)
    lumps = stage.lumps(stage.scale(1.2, 5), (width, height))
    pattern = 1 + stage.between(0.15, 0.7) * np.tanh(stage.scale(1, 5) * lumps)[..., None]
    for pose in poses:
        alpha = pose[..., 3:]
        pose[..., :3] = np.minimum(pose[..., :3] * pattern[: pose.shape[0], : pose.shape[1]], alpha)
    return poses


def _scaled(pose: Array, scales: tuple[float, float], softness: float) -> Array:
    size = np.multiply(pose.shape[1::-1], scales).round().clip(min=2).astype(int).tolist()
    pose = cv2.resize(pose, size, interpolation=cv2.INTER_AREA if max(scales) < 1 else cv2.INTER_LINEAR)
    return blurred(np.pad(pose, ((2, 2), (2, 2), (0, 0))), softness)
