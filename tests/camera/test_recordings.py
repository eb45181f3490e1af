"""Video files and image folders, read unpaced, and the clips that we write."""

import resource
import subprocess
import sys

import cv2
import numpy as np
import pytest

from pidetect.camera.folder import natural_images
from pidetect.camera.sources import open_recording
from pidetect.camera.writer import ClipWriter
from pidetect.errors import CameraError, FrameError
from pidetect.settings.camera import CameraSettings
from tests.support.videos import encode_numbered, number_of, numbered_image

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def recording(path, **settings):
    return open_recording(CameraSettings(source=str(path), **settings))


def save(path, image):
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())


@pytest.mark.parametrize(
    ("name", "options", "length"),
    [
        ("clip.mp4", "-c:v libx264 -pix_fmt yuv420p", 20),
        ("12:30 café %d.AVI", "-c:v mjpeg -f avi", 20),
        ("clip.mkv", "-c:v libx264 -pix_fmt yuv420p", 20),
        ("raw.h264", "-c:v libx264 -pix_fmt yuv420p -bf 0", None),
        ("raw.mjpeg", "-c:v mjpeg", None),
    ],
)
def test_a_video_gives_every_frame_in_order_each_time(tmp_path, monkeypatch, capfd, name, options, length):
    encode_numbered(tmp_path / name, *options.split())
    monkeypatch.chdir(tmp_path)
    with recording(name) as video:
        assert video.length == length
        assert video.fps == (10 if length else 30)
        for _ in range(2):
            assert [(number_of(f), f.time) for f in video] == [(n, n / video.fps) for n in range(20)]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("gap", "frames"), [(2, 40), (3600, 20)])
def test_a_gap_in_a_video_keeps_its_length_unless_it_is_a_cut(tmp_path, gap, frames):
    late = ["-vf", f"setpts=PTS+gte(N\\,10)*{gap}/TB", "-vsync", "passthrough"]
    path = encode_numbered(tmp_path / "uneven.mkv", *late, "-c:v", "mjpeg")
    numbers = [number_of(frame) for frame in recording(path)]
    assert len(numbers) == pytest.approx(frames, abs=1)
    assert list(dict.fromkeys(numbers)) == list(range(20))


def test_settings_change_a_videos_rate_size_and_flip(tmp_path):
    with ClipWriter(tmp_path / "clip.avi", 10) as writer:
        writer.write(np.vstack([numbered_image(0, 128), numbered_image(30, 128)]))
    with recording(tmp_path / "clip.avi", fps=50, width=64, vflip=True) as video:
        (frame,) = video
    assert (video.fps, frame.width, frame.height) == (50, 64, 48)
    assert frame.grey()[0, 0] > frame.grey()[-1, 0]


def test_a_video_that_is_cut_short_says_so(tmp_path, caplog, capfd):
    path = tmp_path / "clip.avi"
    with ClipWriter(path, 10) as writer:
        for _ in range(60):
            writer.write(NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 20 < len(list(recording(path))) < 40
    assert "of its 60 frames" in caplog.text
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.mp4", b""),
        ("noise.mp4", NOISE.tobytes()),
        ("raw.h264", b"\0" * 999),
        ("a.txt", b"word\n" * 999),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_video(tmp_path, capfd, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CameraError, match=f"{name}: it is damaged, or is not a video"):
        recording(tmp_path / name)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("source", ["absent.mp4", "~nobody-at-all/clip.mp4", "pi:x", "a" * 999, "nul\0"])
def test_a_path_that_leads_nowhere(source):
    with pytest.raises(CameraError, match=r"does not exist|cannot read"):
        recording(source)


def test_a_folder_is_read_in_natural_order_without_its_strays(tmp_path):
    for number, name in enumerate(["img1.PNG", "IMG2.jpg", "img03.bmp", "Img10.JPEG", "img10b.png"]):
        save(tmp_path / name, numbered_image(number))
    for stray in ("Thumbs.db", "._img1.PNG", "notes.txt"):
        (tmp_path / stray).write_text("not a picture")
    (tmp_path / "more.png").mkdir()
    folder = recording(tmp_path)
    assert (folder.fps, folder.length) == (30, 5)
    assert [number_of(frame) for frame in folder] == [0, 1, 2, 3, 4]


def test_a_labelled_videos_folder_plays_its_frames_and_not_its_region_of_interest(tmp_path):
    save(tmp_path / "ROI.bmp", NOISE)
    (tmp_path / "input").mkdir()
    assert recording(tmp_path).length == 1
    for number in range(3):
        save(tmp_path / f"input/in{number}.png", numbered_image(number))
    assert [number_of(frame) for frame in recording(tmp_path)] == [0, 1, 2]


def test_names_with_and_without_numbers_sort_together(tmp_path):
    names = ["2.png", "10.png", "a.png", "a9.png", "a²1.png", "b_2_10.png", "b_10_2.png"]
    for name in names:
        (tmp_path / name).touch()
    assert [path.name for path in natural_images(tmp_path)] == names


def test_grey_deep_and_transparent_pictures_all_read_alike(tmp_path):
    image = numbered_image(9)
    save(tmp_path / "1.png", image[..., 0])
    save(tmp_path / "2.png", image.astype(np.uint16) * 257)
    save(tmp_path / "3.png", cv2.cvtColor(image, cv2.COLOR_BGR2BGRA))
    np.testing.assert_array_equal([frame.planes[0] for frame in recording(tmp_path)], [image] * 3)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
def test_a_broken_frame_is_named(tmp_path, capfd, suffix, kept):
    save(tmp_path / f"1{suffix}", NOISE)
    whole = (tmp_path / f"1{suffix}").read_bytes()
    (tmp_path / f"2{suffix}").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(CameraError, match=f"2{suffix}: it is damaged"):
        list(recording(tmp_path))
    # Old OpenCV prints a line about a short BMP from C++, which nothing turns off.
    assert capfd.readouterr() == ("", "") or (suffix == ".bmp" and cv2.__version__.startswith("4.6."))


def test_a_jpegs_thumbnail_and_trailer_do_not_decide_whether_it_is_whole(tmp_path):
    plain = cv2.imencode(".jpg", NOISE)[1].tobytes()
    with_thumbnail = plain[:2] + b"\xff\xe2" + (len(plain) + 2).to_bytes(2) + plain + plain[2:]
    (tmp_path / "1.jpg").write_bytes(with_thumbnail + b"a trailer \xff\xda")
    (tmp_path / "2.jpg").write_bytes(with_thumbnail[:-500])
    with pytest.raises(CameraError, match=r"2\.jpg: it is damaged"):
        list(recording(tmp_path))


def test_a_frame_of_another_size_is_named(tmp_path):
    save(tmp_path / "1.png", NOISE)
    save(tmp_path / "2.png", NOISE[:40])
    with pytest.raises(CameraError, match=r"2\.png is 64x40, but 1\.png is 64x48"):
        list(recording(tmp_path))


def test_a_folder_without_pictures(tmp_path):
    with pytest.raises(CameraError, match="holds no pictures"):
        recording(tmp_path)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.AVI", "clip.mov"])
@pytest.mark.parametrize("fps", [0.5, 14.98765, 149.8765])
def test_a_written_clip_reads_back(tmp_path, capfd, name, fps):
    with ClipWriter(tmp_path / name, fps) as writer:
        for number in range(12):
            writer.write(numbered_image(2 * number, 65, 49))
    with recording(tmp_path / name) as video:
        assert video.fps == pytest.approx(fps, abs=0.01)
        assert [number_of(frame) for frame in video] == pytest.approx(range(0, 24, 2), abs=1)
    assert capfd.readouterr() == ("", "")


def test_clips_that_cannot_be_written(tmp_path):
    with pytest.raises(CameraError, match="must end in"):
        ClipWriter(tmp_path / "clip.gif", 10)
    with pytest.raises(CameraError, match="No such file or directory"):
        ClipWriter(tmp_path / "absent" / "clip.mp4", 10).write(NOISE)
    with ClipWriter(tmp_path / "clip.mp4", 10) as writer:
        writer.write(NOISE)
        with pytest.raises(FrameError, match="changed size"):
            writer.write(NOISE[:32])


@pytest.mark.parametrize("name", ["clip.mp4", "clip.avi"])
def test_a_disk_that_fills_is_reported(tmp_path, name):
    program = (
        "import sys, pathlib, numpy; from pidetect.camera.writer import ClipWriter\n"
        "with ClipWriter(pathlib.Path(sys.argv[1]), 10) as writer:\n"
        "    for _ in range(40): writer.write(numpy.random.randint(0, 256, (240, 320, 3), numpy.uint8))"
    )
    finished = subprocess.run(
        [sys.executable, "-B", "-c", program, tmp_path / name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)),
        capture_output=True,
        text=True,
    )
    assert "the disk may be full" in finished.stderr
