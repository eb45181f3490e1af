import json
from itertools import takewhile

import cv2
import numpy as np
import pytest

from pidetect.lab.layers import PANEL_WIDTH
from pidetect.mqtt.messages import Event, decode
from tests.support.recordings import SIZE, save_clip, save_pictures

LEFT_ZONE = "scene.zones.left=[[0, 0], [0.4, 0], [0.4, 1], [0, 1]]"


@pytest.fixture(scope="module")
def clip(tmp_path_factory, walker):
    return save_clip(tmp_path_factory.mktemp("clips") / "walker.avi", walker)


def test_events_are_the_daemons_and_the_same_each_time(pidetect, clip):
    output = pidetect("replay", clip, "--json", "--set", LEFT_ZONE, "--set", "name=porch")
    events = [decode(line.encode(), Event) for line in output.splitlines()]
    assert [(event.type, event.zone) for event in events] == [
        ("start", None),
        ("start", "left"),
        ("end", "left"),
        ("end", None),
    ]
    assert {event.camera for event in events} == {"porch"}
    assert output == pidetect("replay", clip, "--json", "--set", LEFT_ZONE, "--set", "name=porch")


def test_a_folder_with_one_video_stands_for_it(pidetect, clip):
    assert pidetect("replay", clip.parent, "--json") == pidetect("replay", clip, "--json")


def test_the_summary(pidetect, clip):
    output = pidetect("replay", clip)
    assert "115 of 160x120, 11.5 s at 10 fps" in output
    assert "episodes       1\n" in output


def test_an_episode_that_is_open_at_the_end_is_closed(pidetect, walker, tmp_path):
    output = pidetect("replay", save_clip(tmp_path / "cut.avi", walker[:65]), "--json")
    end = json.loads(output.splitlines()[-1])
    assert (end["type"], end["reason"], end["frame"]) == ("end", "stopped", 64)


def test_the_overlay_and_the_masks(pidetect, clip, walker, tmp_path):
    pidetect("replay", clip, "--overlay", tmp_path / "seen.mp4", "--masks", tmp_path / "new" / "masks")
    assert cv2.VideoCapture(str(tmp_path / "seen.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == len(walker)
    assert len(list((tmp_path / "new/masks").iterdir())) == len(walker)
    mask = cv2.imread(str(tmp_path / "new/masks/bin000061.png"), cv2.IMREAD_UNCHANGED)
    assert mask.shape == SIZE[::-1]
    assert np.mean(mask[walker[60].truth > 0] == 255) > 0.5 > np.mean(mask[walker[60].truth == 0] == 255)


def test_the_cameras_flips_are_not_applied_to_its_clips_again(pidetect, clip, tmp_path):
    (tmp_path / "flipped.toml").write_text("[camera]\nhflip = true\n")
    replay = ("replay", clip, "--json", "--set", LEFT_ZONE)
    assert pidetect(*replay, "--config", tmp_path / "flipped.toml") == pidetect(*replay)
    assert pidetect(*replay, "--set", "camera.hflip=true") != pidetect(*replay)


def test_it_will_not_write_over_its_source(pidetect, clip):
    before = clip.read_bytes()
    assert "the recording itself" in pidetect("replay", clip, "--overlay", clip, exit_code=2)
    assert clip.read_bytes() == before


def test_a_broken_frame_is_named(pidetect, walker, tmp_path):
    save_pictures(tmp_path / "input", "%d.jpg", (shot.bgr for shot in walker[:5]))
    (tmp_path / "input/3.jpg").write_text("broken")
    assert "3.jpg" in pidetect("replay", tmp_path, exit_code=1)


def test_tracks_are_written_in_motchallenges_format(pidetect, clip, walker, tmp_path):
    pidetect("replay", clip, "--tracks", tmp_path / "tracks.txt")
    rows = np.loadtxt(tmp_path / "tracks.txt", delimiter=",")
    assert len(set(rows[:, 1])) == 1 and (rows[:, 7:] == -1).all() and (rows[:, 6] >= 0.5).all()
    (row,) = rows[rows[:, 0] == 61]
    assert row[2:6] == pytest.approx(cv2.boundingRect(walker[60].truth), abs=4)
    assert "the recording itself" in pidetect("replay", clip, "--tracks", clip, exit_code=2)
    assert "missing" in pidetect("replay", clip, "--tracks", tmp_path / "missing/tracks.txt", exit_code=1)


def test_crossings_are_listed_and_counted(pidetect, clip):
    output = pidetect("replay", clip, "--set", "scene.lines.gate=[[0.5, 1], [0.5, 0]]")
    assert "cross gate to the right\n" in output
    assert "across gate    0 left, 1 right\n" in output


def test_the_layers_are_a_video_with_a_panel_for_each(pidetect, clip, tmp_path):
    pidetect("replay", clip, "--layers", tmp_path / "layers.mp4")
    video = cv2.VideoCapture(str(tmp_path / "layers.mp4"))
    sheets = np.array([picture for _, picture in takewhile(lambda read: read[0], iter(video.read, None))])
    assert len(sheets) == cv2.VideoCapture(str(clip)).get(cv2.CAP_PROP_FRAME_COUNT)
    confidence = sheets[:, 20 : sheets.shape[1] // 4, PANEL_WIDTH : 2 * PANEL_WIDTH].max((1, 2, 3))
    assert confidence[0] < 30 and confidence.max() > 200
