"""Small recordings whose frames show their own numbers."""

import shutil
import subprocess

import numpy as np
import pytest

from pidetect.camera.writer import ClipWriter
from pidetect.frame import Frame

STEP = 8
"""Frame N is a flat grey of N times this."""


def numbered_image(number, width=64, height=48):
    return np.full((height, width, 3), number * STEP, np.uint8)


def number_of(frame):
    return round(float(frame.grey().mean()) / STEP)


def write_video(path, pictures, fps):
    """Grey or BGR pictures at a steady rate, through our own writer."""
    with ClipWriter(path, fps) as writer:
        for index, picture in enumerate(pictures):
            writer.write(Frame(index, index / fps, index / fps, (picture,)))
    return path


def encode(path, pictures, *options, fps=10):
    """BGR pictures, through the `ffmpeg` command."""
    if shutil.which("ffmpeg") is None:
        pytest.skip("the ffmpeg command is not installed")
    height, width = pictures[0].shape[:2]
    pixels = b"".join(picture.tobytes() for picture in pictures)
    source = f"-v error -f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {fps} -i -".split()
    subprocess.run(["ffmpeg", *source, *options, f"file:{path}"], input=pixels, check=True)
    return path


def encode_numbered(path, *options, count=20, fps=10, width=64, height=48):
    return encode(path, [numbered_image(number, width, height) for number in range(count)], *options, fps=fps)
