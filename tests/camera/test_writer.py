"""The videos that we write, read back."""

import resource
import subprocess
import sys

import numpy as np
import pytest

from pidetect.camera.mock import MockRecording, MockScene
from pidetect.camera.sources import open_recording
from pidetect.camera.writer import ClipWriter
from pidetect.errors import CameraError, FrameError
from pidetect.frame import Frame
from pidetect.settings.camera import CameraSettings
from tests.support.videos import number_of, numbered_image, write_video


def recording(path):
    return open_recording(CameraSettings(source=str(path)))


def write_numbered(path, clocks):
    with ClipWriter(path, 10) as writer:
        for number, clock in enumerate(clocks):
            writer.write(Frame(number, 0, 1000 + clock, (numbered_image(number),)))
    return path


@pytest.mark.parametrize("name", ["clip.mp4", "clip.AVI", "12:30 %d.mov"])
@pytest.mark.parametrize("fps", [0.5, 14.98765, 149.8765])
def test_a_written_clip_reads_back(tmp_path, capfd, name, fps):
    write_video(tmp_path / name, [numbered_image(2 * number, 65, 49) for number in range(12)], fps)
    with recording(tmp_path / name) as video:
        assert (video.fps, video.length) == (pytest.approx(fps, rel=0.001), 12)
        assert [number_of(frame) for frame in video] == list(range(0, 24, 2))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["clip.mp4", "clip.avi"])
@pytest.mark.parametrize("layout", ["yuv", "bgr", "grey"])
def test_a_picture_keeps_its_levels_and_colours(tmp_path, name, layout):
    (frame,) = MockRecording(MockScene(), 10, 1)
    planes = {"yuv": frame.planes, "bgr": (frame.bgr(),), "grey": (frame.grey(),)}[layout]
    with ClipWriter(tmp_path / name, 10) as writer:
        writer.write(written := Frame(0, 0, 0, planes))
    (read,) = recording(tmp_path / name)
    assert abs(read.bgr().astype(int) - written.bgr()).mean() < 3.5


@pytest.mark.parametrize("name", ["clip.mp4", "clip.avi"])
def test_frames_keep_their_time_when_some_were_dropped(tmp_path, name):
    clocks = [0, 0.1, 0.4, 0.5, 1.0, 1.1, 3.0, 3.1]
    frames = list(recording(write_numbered(tmp_path / name, clocks)))
    assert [frame.clock for frame in frames] == pytest.approx(clocks)
    assert [number_of(frame) for frame in frames] == list(range(8))


def test_jitter_loses_no_frame_of_an_avi(tmp_path):
    clocks = [number / 10 + (0, 0.06, 0.03, -0.02, -0.03)[number % 5] for number in range(30)]
    assert [number_of(f) for f in recording(write_numbered(tmp_path / "a.avi", clocks))] == list(range(30))


@pytest.mark.parametrize("tail", [b"", b"\0" * 5000])
def test_a_clip_survives_a_power_cut_but_for_its_last_second(tmp_path, tail):
    with ClipWriter(tmp_path / "clip.mp4", 10) as writer:
        for frame in MockRecording(MockScene(160, 120), 10, 35):
            writer.write(frame)
        (tmp_path / "cut.mp4").write_bytes((tmp_path / "clip.mp4").read_bytes() + tail)
    assert len(list(recording(tmp_path / "cut.mp4"))) == 30


PLAY_TO_THE_END = """async (bytes) => {
    const video = document.createElement("video");
    await new Promise((resolve, reject) => {
        video.onended = resolve;
        video.onerror = () => reject(video.error.message);
        video.src = URL.createObjectURL(new Blob([Uint8Array.from(bytes)]));
        Object.assign(video, {muted: true, playbackRate: 8});
        video.play();
    });
    const context = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    context.drawImage(video, 0, 0);
    const pixels = [16, 48, 80].map((x) => [...context.getImageData(x, 24, 1, 1).data].slice(0, 3));
    return [video.duration, video.videoWidth, pixels];
}"""


def test_a_clip_plays_in_chromium_with_its_colours_even_after_a_power_cut(tmp_path):
    chromium = pytest.importorskip("tests.support.browser").chromium
    rgb = [[20, 20, 20], [235, 235, 235], [200, 60, 30]]
    picture = np.uint8([rgb])[..., ::-1].repeat(48, 0).repeat(32, 1)
    with ClipWriter(tmp_path / "whole.mp4", 10) as writer:
        for number in range(15):
            writer.write(Frame(number, 0, number / 10, (picture,)))
        (tmp_path / "cut.mp4").write_bytes((tmp_path / "whole.mp4").read_bytes())
    with chromium() as browser:
        page = browser.new_page()
        for name, seconds in ("whole.mp4", 1.5), ("cut.mp4", 1.0):
            duration, width, pixels = page.evaluate(PLAY_TO_THE_END, list((tmp_path / name).read_bytes()))
            assert (duration, width) == (pytest.approx(seconds), 96)
            np.testing.assert_allclose(pixels, rgb, atol=4)


def test_clips_that_cannot_be_written(tmp_path):
    picture = numbered_image(0)
    with pytest.raises(CameraError, match="must end in"):
        ClipWriter(tmp_path / "clip.gif", 10)
    with pytest.raises(CameraError, match="No such file or directory"):
        write_video(tmp_path / "absent" / "clip.mp4", [picture], 10)
    with pytest.raises(FrameError, match="changed size"):
        write_video(tmp_path / "clip.mp4", [picture, picture[:32]], 10)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.avi"])
@pytest.mark.parametrize("limit", [0, 100_000])
def test_a_write_that_fails_gives_the_systems_reason(tmp_path, name, limit):
    program = (
        "import sys, pathlib, numpy; from tests.support.videos import write_video\n"
        "write_video(pathlib.Path(sys.argv[1]), numpy.random.randint(0, 256, (9, 240, 320), numpy.uint8), 10)"
    )
    finished = subprocess.run(
        [sys.executable, "-B", "-c", program, tmp_path / name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert finished.stderr.endswith(f"cannot write {tmp_path / name}: File too large\n")
