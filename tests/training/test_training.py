"""The training code, on drawn footage. The tests of the network itself need the `train` extra."""

import numpy as np
import pytest

from pidetect.detect.network import INPUTS, shipped
from tests.support.pictures import wallpaper
from training import scenes
from training.examples import ACTIVE, COLUMNS, ROWS, SCORED, SHARE, examples_of
from training.footage import Footage, Video
from training.shadows import Reflection, Shadow, casts
from training.stage import Shot, Stage

WALL = wallpaper(320, 240)
EMPTY = Video("empty", [WALL] * 30, dict.fromkeys(range(30), np.zeros(WALL.shape[:2], np.uint8)))
FOOTAGE = Footage(
    [EMPTY], [EMPTY], [WALL, wallpaper(400, 300, 20)], [[[np.full((40, 20, 4), 255, np.uint8)]]]
)


def examples(seed):
    return examples_of(scenes.scene(FOOTAGE, (seed,)), shipped(), np.random.default_rng(seed))


@pytest.mark.parametrize(
    "effect", [*scenes.BEHIND_OBJECTS, *scenes.OVER_OBJECTS], ids=lambda each: each.__name__
)
def test_each_kind_of_trouble_changes_the_picture_and_is_no_object(effect):
    changes = []
    for seed in range(3):
        step = effect(Stage(320, 240, 10, 1, np.random.default_rng(seed), WALL))
        for time in range(10):
            step(shot := Shot(time, WALL.copy(), np.zeros(WALL.shape[:2], np.uint8)))
            assert (shot.bgr.shape, shot.bgr.dtype) == (WALL.shape, np.uint8) and shot.labels.max() < 255
            changes.append(np.abs(shot.bgr - WALL.astype(int)).max())
    assert max(changes) > 10


def test_shadows_and_reflections_change_the_picture_and_are_no_object():
    figure, kinds = np.full((60, 30, 4), 255, np.uint8), set()
    for seed in range(20):
        for cast in casts(Stage(320, 240, 10, 1, np.random.default_rng(seed), WALL), len(figure)):
            shot = Shot(0, WALL.copy(), np.zeros(WALL.shape[:2], np.uint8))
            cast.cast(shot, figure, np.array([150, 90]))
            assert (shot.bgr != WALL).any() and not shot.labels.any()
            kinds.add(type(cast))
    assert kinds == {Shadow, Reflection}


def test_a_seed_gives_the_same_examples_each_time():
    first, second = (zip(*examples(1), strict=True) for _ in range(2))
    assert list(map(np.array_equal, first, second)) == [True, True]


def test_the_labels_lie_where_the_models_see_a_difference():
    inputs, truth = map(np.array, zip(*(each for seed in range(8) for each in examples(seed)), strict=True))
    assert inputs.shape[1:3] == truth.shape[2:] == (ROWS, COLUMNS)
    scored = truth[:, SCORED] > 0
    distance, is_object = inputs[scored, list(INPUTS).index("luma_distance")], truth[:, SHARE][scored] > 127
    assert distance[is_object].mean() > 2 * distance[~is_object].mean()


def test_a_short_training_gives_integers_that_compute_what_pytorch_does():
    torch = pytest.importorskip("torch", reason="install the `train` extra")
    from tests.kernels.test_network import outputs_of
    from training.fit import fit
    from training.unet import CONFIDENCE_STEPS, STEPS, UNet

    torch.manual_seed(0)
    network, random, crops = UNet(), np.random.default_rng(0), examples(1) + examples(2)
    before = fit(network, crops, 5, 0.01, random)
    fit(network, crops, 40, 0.01, random, blanked=["change"])
    network.quantise()
    assert fit(network, crops, 5, 0.001, random, blanked=["change"]) < 0.8 * before
    weights = network.quantised()
    inputs, active = crops[0].inputs[:64, :72], crops[0].truth[ACTIVE, :64, :72] > 0
    assert not weights["embed"].weights[:, list(INPUTS).index("change")].any()
    planes = torch.from_numpy(inputs).permute(2, 0, 1)[None] / STEPS
    log_odds = network(planes, torch.from_numpy(active)[None, None].float())[0].detach().numpy()
    whole = outputs_of(weights, inputs, active)[..., 0]
    assert np.abs((128 + CONFIDENCE_STEPS * log_odds).clip(0, 255) - whole)[active].mean() < 1
