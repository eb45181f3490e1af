"""What objects, zones and events add to a 640x480 frame, as a Markdown table."""

from collections.abc import Callable
from time import thread_time

import numpy as np

from benchmarks.tables import print_row, print_table
from pidetect.detect.result import Result
from pidetect.frame import Frame
from pidetect.scene.scene import Scene
from pidetect.settings.scene import SceneSettings

SHAPE = (480, 640)
CELL = 4
FPS = 15
FRAMES = 90
ROUNDS = 7
WITH_AREAS = SceneSettings(
    zones={"path": ((0, 0.5), (1, 0.4), (1, 1), (0, 1)), "door": ((0.4, 0.1), (0.6, 0.1), (0.5, 0.6))},
    lines={"gate": ((0.5, 1), (0.5, 0))},
    ignore=(((0, 0), (1, 0), (1, 0.1), (0, 0.2)),),
)


def walkers(count: int) -> Callable[[np.ndarray, int], None]:
    def draw(mask: np.ndarray, index: int) -> None:
        for place in range(count):
            left, top = 3 * index + 70 * place, 100 + 130 * (place % 3)
            mask[top : top + 100, left : left + 40] = 255

    return draw


def specks(mask: np.ndarray, index: int) -> None:
    coarse = np.random.default_rng(index).random((SHAPE[0] // 4, SHAPE[1] // 4)) < 0.2
    mask[coarse.repeat(4, axis=0).repeat(4, axis=1)] = 255


def milliseconds(draw: Callable[[np.ndarray, int], None], settings: SceneSettings) -> float:
    keypoints = np.random.default_rng(0).integers(0, SHAPE[::-1], (1000, 2), np.int32)
    rounds = []
    for _ in range(ROUNDS):
        scene, spent = Scene(settings, 60), 0.0
        for index in range(FRAMES):
            mask = np.zeros(SHAPE, np.uint8)
            draw(mask, index)
            cells, foreground = mask[::CELL, ::CELL].copy(), mask[keypoints[:, 1], keypoints[:, 0]] > 0
            result = Result(keypoints, foreground, cells, "drawn", cell=CELL, change=cells, frame_shape=SHAPE)
            began = thread_time()
            scene.observe(result, Frame(index, index / FPS, index / FPS, (mask,)))
            spent += thread_time() - began
        rounds.append(spent)
    return 1000 * min(rounds) / FRAMES


def main() -> None:
    print_table(["mask", "ms a frame", "with two zones, a line and an ignored area"])
    masks = {"empty": walkers(0), "1 object": walkers(1), "5 objects": walkers(5), "1,400 specks": specks}
    for name, draw in masks.items():
        print_row(name, *(f"{milliseconds(draw, scene):.3f}" for scene in (SceneSettings(), WITH_AREAS)))


if __name__ == "__main__":
    main()
