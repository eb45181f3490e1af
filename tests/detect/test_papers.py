"""The papers' results on CDnet's videos, at each mode's defaults."""

import pytest

from pidetect.lab.dataset import find_videos
from pidetect.lab.evaluate import evaluate
from pidetect.settings.camera import CameraSettings
from pidetect.settings.detector import DetectorSettings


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
