import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from pidetect.errors import PidetectError
from pidetect.lab.dataset import find_clips, find_videos
from pidetect.settings.camera import CameraSettings
from tests.support.recordings import save_clip, save_labelled, save_pictures

ALL_SCORED = range(2, 10)


@pytest.fixture
def shots(walker):
    return walker[55:65]


@pytest.fixture
def video(tmp_path, shots):
    return save_labelled(tmp_path / "street" / "walker", shots, first_scored=3)


def truths(root, masks=None, **camera):
    (found,) = find_videos(root, masks)
    return {frame.index: truth for frame, truth in found.samples(CameraSettings(**camera)) if truth}


def assert_reads(root, shots, scored=ALL_SCORED, masks=None):
    found = truths(root, masks)
    assert list(found) == list(scored)
    assert all(np.array_equal(truth.positive, shots[index].truth > 0) for index, truth in found.items())


@pytest.mark.parametrize("text", ["3 10", "3 10\n", "\ufeff3\t10\r\n\r\n", "3\r\n10", " 3, 10", "003-010"])
def test_the_temporal_roi_as_people_type_it(video, shots, text):
    (video / "temporalROI.txt").write_bytes(text.encode())
    assert_reads(video, shots)


@pytest.mark.parametrize("text", ["", "3", "10 3", "3 10 12", "first last", "3 999999999"])
def test_a_bad_temporal_roi_is_named(video, text):
    (video / "temporalROI.txt").write_text(text)
    with pytest.raises(PidetectError, match=r"temporalROI\.txt"):
        find_videos(video)


def test_letter_case_and_stray_files(video, shots):
    for stray in ("input/Thumbs.db", "groundtruth/._gt000004.png", "groundtruth/legend.png", "ROI.jpg"):
        (video / stray).write_text("stray")
    (video / "groundtruth" / "gt000005.png").rename(video / "groundtruth" / "GT5.PNG")
    for name in ("input", "groundtruth", "temporalROI.txt"):
        (video / name).rename(video / name.upper())
    assert_reads(video, shots)


def test_a_tree_gives_names_and_categories(video, tmp_path, monkeypatch):
    shutil.copytree(video, tmp_path / "yard" / "cat")
    shutil.copytree(video, tmp_path / "__MACOSX" / "yard" / "cat")
    assert [(each.category, each.name) for each in find_videos(tmp_path)] == [
        ("street", "walker"),
        ("yard", "cat"),
    ]
    monkeypatch.chdir(video)
    assert find_videos(Path())[0].name == "walker"


def test_the_region_is_left_out_even_at_another_size(video):
    region = np.full((60, 88), 255, np.uint8)
    region[:30] = 0
    cv2.imwrite(str(video / "ROI.bmp"), region)
    truth = truths(video)[5]
    scored = truth.positive | truth.negative
    assert scored[60:].all() and not scored[:60].any()


def test_masks_follow_a_resized_and_flipped_picture(video, shots):
    truth = truths(video, width=320, hflip=True)[5]
    assert np.array_equal(truth.positive[::2, ::-2], shots[5].truth > 0)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("folder", ["private_truth", "clip", "clip_gt", "anything"])
def test_a_video_file_with_a_folder_of_masks(tmp_path, shots, folder, first):
    clip = save_clip(tmp_path / "clip.avi", shots)
    save_pictures(tmp_path / folder, "Img_%d.bmp", (shot.truth for shot in shots), first)
    assert_reads(tmp_path, shots, range(10))
    assert_reads(clip, shots, range(10))
    assert_reads(clip, shots, range(10), masks=tmp_path / folder)


def test_masks_for_a_few_frames_only(tmp_path, shots):
    save_clip(tmp_path / "clip.avi", shots)
    for index in (1, 5, 8):
        save_pictures(tmp_path / "masks", "%d.png", [shots[index].truth], index + 1)
    assert_reads(tmp_path, shots, [1, 5, 8])


def test_frames_from_0_pair_with_masks_from_1(tmp_path, shots):
    save_pictures(tmp_path / "input", "%d.png", (shot.bgr for shot in shots), first=0)
    save_pictures(tmp_path / "groundtruth", "%d.png", (shot.truth for shot in shots))
    assert_reads(tmp_path, shots, range(10))


FAULTS = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "not a picture": lambda path: path.write_text("<html>"),
    "another size": lambda path: cv2.imwrite(str(path), np.zeros((40, 50), np.uint8)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "name", ["groundtruth/gt000006.png", "groundtruth/gt000010.png", "input/in000006.jpg"]
)
def test_a_bad_file_is_named(video, name, fault):
    FAULTS[fault](video / name)
    with pytest.raises(PidetectError, match=name):
        truths(video)


def test_a_gap_is_named_without_a_temporal_roi_too(video):
    (video / "temporalROI.txt").unlink()
    (video / "groundtruth/gt000006.png").unlink()
    with pytest.raises(PidetectError, match=r"gt000006\.png is missing"):
        find_videos(video)


@pytest.mark.parametrize("as_file", [False, True])
def test_masks_that_stop_before_the_frames_do_are_named(tmp_path, shots, as_file, caplog):
    if as_file:
        save_clip(tmp_path / "clip.avi", shots)
    else:
        save_pictures(tmp_path / "input", "%d.png", (shot.bgr for shot in shots))
    save_pictures(tmp_path / "masks", "%d.png", (shot.truth for shot in shots))
    assert_reads(tmp_path, shots, range(10))
    assert not caplog.text
    (tmp_path / "masks/10.png").unlink()
    assert_reads(tmp_path, shots, range(9))
    assert "masks/10.png' is missing" in caplog.text


def test_more_masks_than_a_video_has_frames(tmp_path, shots):
    save_clip(tmp_path / "clip.avi", shots[:7])
    save_pictures(tmp_path / "masks", "%d.png", (shot.truth for shot in shots))
    with pytest.raises(PidetectError, match=r"8\.png has no frame"):
        truths(tmp_path)


def test_clips_are_files_or_folders_of_frames(tmp_path, shots):
    clip = save_clip(tmp_path / "monday" / "a.AVI", shots)
    save_pictures(tmp_path / "monday", "thumbnail%d.jpg", [shots[0].bgr] * 2)
    frames = save_pictures(tmp_path / "tuesday", "%d.jpg", (shot.bgr for shot in shots))
    (tmp_path / "notes.txt").touch()
    assert find_clips(tmp_path) == [clip, frames]
