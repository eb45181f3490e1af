import json

import cv2
import numpy as np
import pytest

from pidetect import Detector
from pidetect.lab.scoring import MASK_MEASURES, Counts
from tests.support.recordings import save_labelled, shots_of


@pytest.fixture(scope="module")
def tree(tmp_path_factory, walker):
    root = tmp_path_factory.mktemp("videos")
    save_labelled(root / "people" / "walker", walker[:80])
    save_labelled(root / "people" / "runner", shots_of("runner")[:60])
    save_labelled(root / "[red]cars" / "car", shots_of("fast_car")[:55])
    for number in range(50, 60):  # Stripes of shadow, outside and unknown.
        path = str(root / f"people/walker/groundtruth/gt{number:06}.png")
        labels = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        labels[60:66], labels[70:76], labels[80:86] = 50, 85, 170
        cv2.imwrite(path, labels)
    return root


def counted_plainly(folder, mode, freeze):
    detector, counts = Detector(mode), {}
    for number, path in enumerate(sorted((folder / "input").iterdir()), 1):
        detector.learning = not (freeze and number >= 31)
        result = detector.process(cv2.imread(str(path)), (number - 1) / 30)
        labels = cv2.imread(str(folder / f"groundtruth/gt{number:06}.png"), cv2.IMREAD_GRAYSCALE)
        at_keypoints = labels[result.keypoints[:, 1], result.keypoints[:, 0]]
        for kind, found, truth in (
            ("mask", result.mask > 0, labels),
            ("keypoints", result.foreground, at_keypoints),
        ):
            positive, negative = truth == 255, np.isin(truth, (0, 50))
            cells = {
                "tp": found & positive,
                "fp": found & negative,
                "fn": ~found & positive,
                "tn": ~found & negative,
            }
            for name, cell in cells.items():
                counts.setdefault(kind, {}).setdefault(name, 0)
                counts[kind][name] += int(cell.sum()) * (number >= 31)
    return counts


@pytest.mark.parametrize("freeze", [False, True])
def test_counts_are_those_of_a_plain_loop(pidetect, tree, freeze):
    folder = tree / "people/walker"
    reports = json.loads(pidetect("eval", folder, "--json", "--mode", "lfbbm+,PBAS", *["--freeze"] * freeze))[
        "modes"
    ]
    assert [report["mode"] for report in reports] == ["lfbbm+", "pbas"]
    for report in reports:
        assert report["videos"][0]["counts"] == counted_plainly(folder, report["mode"], freeze)


def test_measures():
    assert Counts(tp=6, fp=2, fn=4, tn=88).measures([*MASK_MEASURES, "accuracy"]) == pytest.approx(
        {
            "recall": 0.6,
            "specificity": 88 / 90,
            "fpr": 2 / 90,
            "fnr": 0.4,
            "pbc": 6,
            "f1": 2 / 3,
            "precision": 0.75,
            "accuracy": 0.94,
        }
    )
    assert Counts(fn=5, tn=5).measures(["precision", "f1"]) == {"precision": 0, "f1": 0}
    assert Counts(tn=5).measures(["recall", "f1"]) == {"recall": None, "f1": None}


def test_means_are_over_videos(pidetect, tree):
    (report,) = json.loads(pidetect("eval", tree, "--json"))["modes"]
    f1 = {video["name"]: video["mask"]["f1"] for video in report["videos"]}
    categories = {each["name"]: each["mask"]["f1"] for each in report["categories"]}
    assert categories == pytest.approx({"people": (f1["walker"] + f1["runner"]) / 2, "[red]cars": f1["car"]})
    assert report["overall"]["mask"]["f1"] == pytest.approx(sum(f1.values()) / 3)
    assert report["overall"]["keypoints"]["fps"] > 0


def test_the_tables(pidetect, tree):
    options = ("eval", tree, "--mode", "auto", "--mode", "framediff")
    scores = [report["overall"] for report in json.loads(pidetect(*options, "--json"))["modes"]]
    text = pidetect(*options)
    assert "[red]cars" in text and "PBC" in text
    figures = [f"{score[kind]['f1']:.3f}" for score in scores for kind in ("keypoints", "mask")]
    assert text.strip().splitlines()[-1].replace("/", "").split() == ["overall", *figures]


def test_masks_from_replay_score_as_the_detector_does(pidetect, tree, tmp_path):
    for video in ("people/walker", "people/runner", "[red]cars/car"):
        pidetect("replay", tree / video, "--masks", tmp_path / video, "--set", "detector.mode=framediff")
    ours, theirs = json.loads(pidetect("eval", tree, "--json", "--mode", "framediff", "--results", tmp_path))[
        "modes"
    ]
    assert [video["counts"] for video in theirs["videos"]] == [video["counts"] for video in ours["videos"]]
    assert theirs["overall"]["mask"]["f1"] > 0

    alone = ("eval", tree / "people/walker", "--results", tmp_path / "people/walker")
    assert "results" in pidetect(*alone) and "auto" not in pidetect(*alone)
    (tmp_path / "people/walker/bin000040.png").unlink()
    assert "bin000040.png is missing" in pidetect(*alone, exit_code=1)
    assert "runner has no results" in pidetect(
        "eval", tree / "people", "--results", tmp_path / "x", exit_code=1
    )


def test_mixing_up_the_truth_and_output_is_pointed_out(pidetect, tree, tmp_path, caplog):
    video = tree / "people/runner"
    assert "eval --masks" in pidetect("replay", video, "--masks", video / "groundtruth", exit_code=1)
    assert "the truth itself" in pidetect("eval", video, "--results", video / "groundtruth", exit_code=1)
    pidetect("replay", video, "--masks", tmp_path)
    pidetect("eval", video / "input", "--masks", tmp_path)
    assert "--results" in caplog.text


def test_errors_are_one_line(pidetect, tree, tmp_path):
    assert "no labelled video" in pidetect("eval", tmp_path, exit_code=1)
    assert "does not exist" in pidetect("eval", tmp_path / "nowhere", exit_code=1)
    assert "pbas" in pidetect("eval", tree, "--mode", "pbass", exit_code=78)
