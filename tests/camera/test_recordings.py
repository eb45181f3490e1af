"""Video files, raw YUV420 and image folders, read unpaced."""

import os
import subprocess
from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pidetect.camera.folder import natural_images
from pidetect.camera.shape import shaped
from pidetect.camera.sources import open_recording
from pidetect.errors import CameraError
from pidetect.settings.camera import CameraSettings
from tests.support.videos import encode, encode_numbered, number_of, numbered_image, write_video

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
H264 = "-c:v libx264 -pix_fmt yuv420p"


def recording(path, **settings):
    return open_recording(CameraSettings(source=str(path), **settings))


def save(path, image):
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())


@pytest.mark.parametrize(
    ("name", "options", "length"),
    [
        ("clip.mp4", H264, 20),
        ("12:30 café %d.AVI", "-c:v mjpeg -f avi", 20),
        ("reordered.avi", f"{H264} -x264-params b-adapt=0:scenecut=0", 20),
        ("clip.mkv", H264, 20),
        ("clip.ts", H264, 20),
        ("grey.mkv", "-c:v ffv1 -pix_fmt gray", 20),
        ("deep.mkv", "-c:v ffv1 -pix_fmt yuv444p10le", 20),
        ("clip.y4m", "-pix_fmt yuvj420p", 20),
        ("wide.y4m", "-pix_fmt yuv444p", 20),
        ("raw.h264", H264, None),
        ("raw.hevc", "-pix_fmt yuv420p -x265-params log-level=none", None),
        ("raw.mjpeg", "-c:v mjpeg", None),
    ],
)
def test_a_video_gives_every_frame_in_order_each_time(
    tmp_path, monkeypatch, capfd, caplog, name, options, length
):
    encode_numbered(tmp_path / name, *options.split())
    monkeypatch.chdir(tmp_path)
    with recording(name) as video:
        assert video.length == length
        assert video.fps == (10 if length else 30)
        for _ in range(2):
            frames = list(video)
            assert [number_of(frame) for frame in frames] == list(range(20))
            assert [frame.time for frame in frames] == pytest.approx([n / video.fps for n in range(20)])
            assert [plane.shape for plane in frames[0].planes] == [(48, 64), (24, 32), (24, 32)]
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


@pytest.mark.parametrize("name", ["phone.mp4", "phone.mkv"])
@pytest.mark.parametrize("slowing", [2, 30, 3600])
def test_a_video_that_changes_its_rate_keeps_its_times(tmp_path, caplog, name, slowing):
    slowed = ["-vf", f"setpts=PTS+max(N-10\\,0)*{slowing - 1}", "-vsync", "passthrough"]
    frames = list(recording(encode_numbered(tmp_path / name, *slowed, *H264.split(), "-bf", "0")))
    expected = [(n + max(n - 10, 0) * (slowing - 1)) / 10 for n in range(20)]
    assert [frame.clock for frame in frames] == pytest.approx(expected)
    assert ([number_of(frame) for frame in frames], caplog.text) == (list(range(20)), "")


@pytest.mark.parametrize("second_starts", [0, 5000])
def test_joined_transport_streams_play_as_one(tmp_path, second_starts):
    first = encode_numbered(tmp_path / "1.ts", *H264.split())
    second = encode_numbered(tmp_path / "2.ts", *H264.split(), "-output_ts_offset", str(second_starts))
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert [f.clock for f in recording(tmp_path / "both.ts")] == pytest.approx([n / 10 for n in range(40)])


@pytest.mark.parametrize(
    "options",
    [
        H264,
        "-c:v libx264 -pix_fmt yuvj420p",
        "-c:v ffv1 -pix_fmt yuv420p -vf scale=out_range=pc -color_range pc",
    ],
)
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (200, 30, 60)])
def test_either_range_comes_out_as_full_range(tmp_path, options, colour):
    (frame,) = recording(
        encode(tmp_path / "a.mkv", [np.full((48, 64, 3), colour, np.uint8)], *options.split())
    )
    assert abs(frame.bgr().astype(int) - colour).max() <= 6


def test_a_video_that_changes_its_size_and_layout_keeps_the_first(tmp_path):
    first = encode_numbered(tmp_path / "1.h264", *H264.split())
    second = encode_numbered(tmp_path / "2.h264", "-pix_fmt", "yuv444p", width=128, height=64)
    both = tmp_path / os.fsdecode(b"latin-1 \xe9.h264")
    both.write_bytes(first.read_bytes() + second.read_bytes())
    assert [(number_of(f), f.width, f.height) for f in recording(both)] == [
        (n, 64, 48) for n in range(20)
    ] * 2


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phones_video_is_turned_as_players_turn_it(tmp_path, degrees):
    ffmpeg = ["ffmpeg", "-nostdin", "-v", "error", "-i"]
    upright = encode(tmp_path / "upright.mp4", [cv2.resize(NOISE[:3, :4], (64, 48))], *H264.split())
    turned = tmp_path / "turned.mp4"
    subprocess.run([*ffmpeg, upright, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", turned], check=True)
    subprocess.run([*ffmpeg, turned, tmp_path / "played.png"], check=True)
    (frame,) = recording(turned)
    assert abs(frame.bgr().astype(int) - cv2.imread(str(tmp_path / "played.png"))).mean() < 4


@given(st.sampled_from([0, 90, 180, 270]), st.booleans(), st.booleans())
def test_a_picture_is_turned_clockwise_and_then_flipped(rotate, hflip, vflip):
    (picture,) = shaped((NOISE,), CameraSettings(rotate=rotate, hflip=hflip, vflip=vflip))
    expected = np.rot90(NOISE, -rotate // 90)[:: -1 if vflip else 1, :: -1 if hflip else 1]
    np.testing.assert_array_equal(picture, expected)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.y4m"])
def test_settings_change_a_videos_rate_size_and_orientation(tmp_path, name):
    dark_above = np.vstack([numbered_image(0, 128), numbered_image(30, 128)])
    path = encode(tmp_path / name, [dark_above] * 2, "-pix_fmt", "yuv420p")
    _, frame = recording(path, fps=50, width=64, vflip=True)
    assert (frame.clock, frame.width, frame.height) == (1 / 50, 64, 48)
    assert frame.grey()[0, 0] > frame.grey()[-1, 0]
    _, frame = recording(path, width=48, rotate=90)
    assert [plane.shape for plane in frame.planes] == [(64, 48), (32, 24), (32, 24)]
    assert frame.grey()[0, 0] > frame.grey()[0, -1]


@pytest.mark.parametrize(
    ("name", "warning"),
    [("clip.avi", "of its 6.0 s"), ("clip.mkv", "of its 6.0 s"), ("clip.y4m", "middle of a frame")],
)
def test_a_video_that_is_cut_short_says_so(tmp_path, caplog, capfd, name, warning):
    codec = [] if name.endswith("y4m") else ["-c:v", "mjpeg"]
    path = encode(tmp_path / name, [NOISE] * 60, "-pix_fmt", "yuvj420p", *codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 20 < len(list(recording(path))) < 40
    assert warning in caplog.text
    assert capfd.readouterr() == ("", "")


@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=30))
def test_a_damaged_video_plays_in_order_or_is_refused(tmp_path_factory, damage):
    path = tmp_path_factory.getbasetemp() / "damaged.mp4"
    data = bytearray(write_video(path, [np.roll(NOISE, n, 0) for n in range(12)], 10).read_bytes())
    for place, value in damage:
        data[int(place * len(data))] = value
    path.write_bytes(data)
    try:
        clocks = [frame.clock for frame in recording(path)]
    except CameraError as error:
        assert "damaged.mp4" in str(error)
    else:
        assert clocks[0] == 0
        assert all(earlier < later for earlier, later in pairwise(clocks))


@pytest.mark.parametrize("size", [(48, 64), (33, 35)])
def test_raw_yuv420_is_read_in_place(tmp_path, size):
    pictures = [np.roll(NOISE, n, 0)[: size[0], : size[1]] for n in range(3)]
    raw = encode(tmp_path / "a.yuv", pictures, "-pix_fmt", "yuv420p").read_bytes()
    frames = list(recording(encode(tmp_path / "a.y4m", pictures, "-pix_fmt", "yuv420p")))
    planes = [plane for frame in frames for plane in frame.planes]
    assert b"".join(plane.tobytes() for plane in planes) == raw
    assert not any(plane.flags.writeable for plane in planes)


@pytest.mark.parametrize("batch_bytes", [1, 30_000, 65_536])
def test_raw_yuv420_keeps_its_order_from_batch_to_batch(tmp_path, monkeypatch, batch_bytes):
    monkeypatch.setattr("pidetect.camera.y4m.BATCH_BYTES", batch_bytes)
    video = recording(encode_numbered(tmp_path / "a.y4m", "-pix_fmt", "yuvj420p"))
    assert [(number_of(frame), frame.clock) for frame in video] == [(n, n / video.fps) for n in range(20)]


def test_raw_yuv420_may_have_tags_on_its_frames(tmp_path):
    path = encode_numbered(tmp_path / "a.y4m", "-pix_fmt", "yuvj420p")
    path.write_bytes(path.read_bytes().replace(b"FRAME\n", b"FRAME Ip\n"))
    assert [number_of(frame) for frame in recording(path)] == list(range(20))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.mp4", b""),
        ("noise.mp4", NOISE.tobytes()),
        ("raw.h264", b"\0" * 999),
        ("empty.y4m", b"YUV4MPEG2 W64 H48 F10:1\n"),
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
