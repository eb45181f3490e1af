"""The papers' results on CDnet's videos, at each mode's defaults."""

import pytest

from pidetect import Detector
from pidetect.errors import SettingsError
from pidetect.lab.dataset import find_videos
from pidetect.lab.evaluate import evaluate
from pidetect.settings.camera import CameraSettings
from pidetect.settings.detector import DetectorSettings
from pidetect.settings.validate import changed
from tests.support.pictures import noise

DOTS = noise((40, 60), 0)


@pytest.fixture(scope="module")
def scores(data):
    videos = [
        video for name in ("highway", "office") for video in find_videos(data / "baseline" / name, None)
    ]
    modes = [DetectorSettings(mode=mode) for mode in ("pbas", "lfbbm+")]
    reports = evaluate(videos, modes, CameraSettings(), freeze=False, tick=lambda: None)
    return {report.mode: report.overall for report in reports}


def test_the_papers_results_are_reached(scores):
    assert scores["pbas"].mask["f1"] >= 0.90
    assert scores["lfbbm+"].keypoints["f1"] >= 0.85


def test_pbas_learns_water_as_in_its_paper(data):
    videos = find_videos(data / "dynamicBackground", None)
    modes = [DetectorSettings(mode="pbas")]
    (report,) = evaluate(videos, modes, CameraSettings(), freeze=False, tick=lambda: None)
    assert report.overall.mask["f1"] >= 0.68


def first_known(mode, **settings):
    detector = Detector(mode, **settings)
    return next(index for index in range(99) if not detector.process(DOTS).foreground.any())


def test_t_is_the_count_that_makes_an_event_background():
    counts = [first_known("lfbbm+", lfbbm={"min_count": t, "min_neighbours": 0}) for t in (1, 5, 30)]
    assert counts == [0, 4, 29]


def test_new_parameters_start_a_new_model_of_their_own_mode_only():
    detector = Detector("pbas", pbas={"samples": 5})
    assert [detector.process(DOTS).settled for _ in range(5)] == [False] * 4 + [True]
    detector.configure(changed(detector.settings, {"lfbbm.min_count": 3}))
    assert detector.process(DOTS).settled
    detector.configure(changed(detector.settings, {"pbas.samples": 6}))
    assert not detector.process(DOTS).settled


@pytest.mark.parametrize("parameters", [{"samples": 1}, {"t_lower": 201}, {"samples": 129}])
def test_parameters_that_cannot_work_are_refused_by_name(parameters):
    with pytest.raises(SettingsError, match=next(iter(parameters))):
        Detector("pbas", pbas=parameters)
