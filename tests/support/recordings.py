"""Writes made-up videos to disk, as people keep them."""

import cv2

from tests.support.scenes import play
from tests.support.videos import write_video

FPS = 10
SIZE = (160, 120)


def shots_of(name="walker", **options):
    return list(play(name, fps=FPS, size=SIZE, view="mock", **options))


def save_pictures(folder, pattern, pictures, first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures, first):
        assert cv2.imwrite(str(folder / (pattern % number)), picture)
    return folder


def save_clip(path, shots):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, (shot.bgr for shot in shots), FPS)


def save_labelled(folder, shots, first_scored=31):
    """In CDnet's layout."""
    save_pictures(folder / "input", "in%06d.jpg", (shot.bgr for shot in shots))
    save_pictures(folder / "groundtruth", "gt%06d.png", (shot.truth for shot in shots))
    (folder / "temporalROI.txt").write_text(f"{first_scored} {len(shots)}")
    return folder
