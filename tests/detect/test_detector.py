import doctest
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import pidetect
from pidetect import Detector
from pidetect.detect import detector as detector_module
from pidetect.detect import keypoints
from pidetect.errors import FrameError, SettingsError
from pidetect.settings.detector import DetectorSettings
from tests.support.pictures import LAYOUTS, noise, overlap, patches, yuv420

every_mode = pytest.mark.parametrize("mode", detector_module.METHODS)

SHAPE = (120, 160, 3)
LEARNING_FRAMES = 100
GREY = np.zeros((20, 30), np.uint8)
WALL = cv2.blur(patches(SHAPE, 9), (3, 3)) // 3
VISITOR = patches((40, 40, 3), 3, seed=1) // 2 + noise((40, 40, 1)) // 4 + 64


def scene(step=None):
    """A wall, with the visitor so many steps along it, and the true mask."""
    frame, truth = WALL.copy(), np.zeros(SHAPE[:2], np.uint8)
    if step is not None:
        place = np.s_[40:80, 10 + 7 * step : 50 + 7 * step]
        frame[place], truth[place] = VISITOR, 255
    return frame, truth


def trained(mode, feed=Detector.process, **settings):
    detector = Detector(mode, **settings)
    for _ in range(LEARNING_FRAMES):
        feed(detector, WALL)
    return detector


def walk(detector, feed=Detector.process):
    return [feed(detector, scene(step)[0]) for step in range(8)][-1]


def same(a, b):
    return all(
        np.array_equal(getattr(a, name), getattr(b, name)) for name in ("keypoints", "foreground", "mask")
    )


FEEDS = {
    "bgr": Detector.process,
    "grey": lambda detector, frame: detector.process(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)),
    "yuv": lambda detector, frame: detector.process_yuv420(*yuv420(frame)),
}


@every_mode
@pytest.mark.parametrize("feed", FEEDS.values(), ids=FEEDS)
def test_a_visitor_is_found(mode, feed):
    detector = trained(mode, feed)
    quiet = feed(detector, WALL)
    assert quiet.settled and not quiet.foreground.any() and not quiet.mask.any()
    result, truth = walk(detector, feed), scene(7)[1]
    x, y = result.keypoints.T
    assert overlap(result.foreground, truth[y, x]) > 0.85
    assert overlap(result.mask, truth) > 0.75
    assert (result.mask.dtype, result.foreground.dtype) == (np.uint8, np.bool_)
    assert np.unique(result.mask).tolist() == [0, 255]


@every_mode
def test_keypoints_are_all_of_fasts(mode):
    frame = noise(SHAPE)
    expected = pidetect.fast(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), 33)
    assert np.array_equal(Detector(mode, threshold=33).process(frame).keypoints, expected)


@every_mode
@pytest.mark.parametrize("kind", ["bgr", "grey", "yuv"])
def test_strides_make_no_difference(mode, kind):
    def last_result(lay_out):
        detector = Detector(mode)
        for seed in range(3):
            frame = patches((33, 47, 3), 5, seed) ^ noise((33, 47, 3)) & 7
            planes = {"bgr": (frame,), "grey": (frame[..., 0].copy(),), "yuv": yuv420(frame)}[kind]
            result = (detector.process_yuv420 if kind == "yuv" else detector.process)(*map(lay_out, planes))
        return result

    expected = last_result(np.copy)
    assert [name for name, lay_out in LAYOUTS.items() if not same(last_result(lay_out), expected)] == []


@every_mode
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (7, 7), (9, 33), (3, 8192), (8192, 3)])
def test_any_size_works(mode, shape):
    halves = [(side + 1) // 2 for side in shape], [max(side // 2, 1) for side in shape]
    grey, colour = Detector(mode), Detector(mode)
    for seed in range(3):
        results = [grey.process(noise(shape, seed)), colour.process(noise((*shape, 3), seed))]
        results += [colour.process_yuv420(noise(shape), noise(half), noise(half)) for half in halves]
        for result in results:
            assert (result.mask.shape, result.keypoints.shape) == (shape, (len(result.foreground), 2))


@every_mode
def test_a_result_outlives_later_frames_and_may_be_changed(mode):
    detector, twin = trained(mode), trained(mode)
    result, expected = walk(detector), walk(twin)
    later = detector.process(WALL)
    for array in later.keypoints, later.foreground, later.mask:
        array[...] = 1
    twin.process(WALL)
    assert same(result, expected)
    assert same(walk(detector), walk(twin))


@every_mode
def test_the_callers_frame_may_be_reused(mode):
    def through_one_buffer(detector, frame):
        return detector.process(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY, buffer))

    buffer = np.empty(SHAPE[:2], np.uint8)
    expected = walk(trained(mode, FEEDS["grey"]), FEEDS["grey"])
    assert same(walk(trained(mode, through_one_buffer), through_one_buffer), expected)


@every_mode
def test_a_frozen_model_never_takes_in_the_visitor(mode):
    detector, (frame, truth) = trained(mode), scene(3)
    detector.learning = False
    for index in range(250):
        result = detector.process(frame, time=index)
    assert overlap(result.mask, truth) > 0.75


@every_mode
def test_relearning_starts_afresh_at_any_size(mode):
    detector = trained(mode)
    with pytest.raises(FrameError, match="from 160x120 to 30x20"):
        detector.process(GREY)
    assert same(walk(detector), walk(trained(mode)))
    detector.relearn()
    assert same(detector.process(noise((20, 30))), Detector(mode).process(noise((20, 30))))


@every_mode
@pytest.mark.parametrize(
    ("first", "then"), [("grey", "bgr"), ("grey", "yuv"), ("bgr", "grey"), ("bgr", "yuv")]
)
def test_the_kind_of_frame_may_change(mode, first, then):
    def colourless(detector, frame, kind):
        return FEEDS[kind](detector, np.dstack([frame[..., 1]] * 3))

    detector = trained(mode, lambda detector, frame: colourless(detector, frame, first))
    assert not colourless(detector, WALL, then).mask.any()


def test_only_a_new_mode_forgets():
    detector = trained("lfbbm+")
    detector.configure(DetectorSettings(mode="lfbbm+", threshold=40))
    result = detector.process(WALL)
    assert result.settled and same(result, trained("lfbbm+", threshold=40).process(WALL))
    detector.configure(DetectorSettings(mode="pbas"))
    result = detector.process(WALL)
    assert (result.mode, result.settled, detector.settings.mode) == ("pbas", False, "pbas")


@pytest.mark.parametrize("threads", [2, 3, 16])
def test_threads_give_the_same_output(threads):
    one, many = Detector("pbas"), Detector("pbas", threads=threads)
    for seed in range(30):
        frame = WALL + noise(SHAPE, seed) // 8
        assert same(one.process(frame), many.process(frame))


@every_mode
def test_two_threads_may_share_a_detector(mode):
    detector, frames = Detector(mode), [noise((60, 80), seed) for seed in range(60)]

    def process(frame):
        if frame[0, 0] < 20:
            detector.relearn()
        return np.array_equal(detector.process(frame).keypoints, pidetect.fast(frame, 20))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(process, frames))


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "not NoneType"),
        ([[0]], "not list"),
        (GREY.astype(float), "not float64"),
        (GREY.astype(np.int8), "not int8"),
        (GREY[0], r"not \(30,\)"),
        (np.zeros((), np.uint8), r"not \(\)"),
        (np.zeros((9, 9, 4), np.uint8), r"not \(9, 9, 4\)"),
        (np.zeros((9, 9, 3, 1), np.uint8), r"not \(9, 9, 3, 1\)"),
        (GREY[:0], "size 30x0"),
        (np.zeros((1, 8193), np.uint8), "1 to 8192"),
    ],
)
def test_a_bad_frame_is_named(frame, cause):
    for take in Detector().process, pidetect.fast, lambda y: Detector().process_yuv420(y, GREY, GREY):
        with pytest.raises(FrameError, match=cause):
            take(frame)


@pytest.mark.parametrize(("u", "v"), [(GREY, GREY), (GREY[:10, :15], GREY[:10, :14]), (GREY[:9, :15],) * 2])
def test_chroma_of_the_wrong_size_is_refused(u, v):
    with pytest.raises(FrameError, match="half the size"):
        Detector().process_yuv420(GREY, u, v)


@pytest.mark.parametrize(
    "time", [float("nan"), float("inf"), 10**400, "3", 1j], ids=lambda time: str(time)[:5]
)
def test_a_bad_time_is_refused(time):
    with pytest.raises(FrameError, match="time must be"):
        Detector().process(GREY, time)


@pytest.mark.parametrize(
    "keywords",
    [
        {"mode": "vibe"},
        {"threshold": 0},
        {"treshold": 9},
        {"threads": 1.5},
        {"fps": 0},
        {"fps": float("nan")},
    ],
)
def test_a_bad_keyword_is_named(keywords):
    with pytest.raises(SettingsError, match=next(iter(keywords))):
        Detector(**keywords)


def test_numpys_numbers_and_slow_cameras_are_welcome():
    detector = Detector(threshold=np.int64(30), fps=np.float32(1 / 60))
    assert detector.settings.threshold == 30
    assert detector.process(GREY, np.float32(2)).mask.shape == GREY.shape


@pytest.mark.parametrize("threshold", [-1, 256, 2.5, "20", None])
def test_fast_refuses_a_bad_threshold(threshold):
    with pytest.raises(SettingsError, match="threshold"):
        pidetect.fast(GREY, threshold)


@pytest.mark.parametrize("module", [detector_module, keypoints])
def test_the_docstrings_examples(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed


def test_only_mog_needs_opencv():
    modes = [mode for mode in detector_module.METHODS if mode != "mog"]
    code = (
        "import sys, numpy, pidetect\n"
        f"for mode in {modes}: pidetect.Detector(mode).process(numpy.zeros((48, 64, 3), 'uint8'))\n"
        "sys.exit('cv2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
