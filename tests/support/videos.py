"""Small recordings whose frames show their own numbers, encoded by the `ffmpeg` command."""

import shutil
import subprocess

import numpy as np
import pytest

STEP = 8
"""Frame N is a flat grey of N times this."""


def numbered_image(number, width=64, height=48):
    return np.full((height, width, 3), number * STEP, np.uint8)


def number_of(frame):
    return round(float(frame.grey().mean()) / STEP)


def encode_numbered(path, *options, count=20, fps=10, width=64, height=48):
    if shutil.which("ffmpeg") is None:
        pytest.skip("the ffmpeg command is not installed")
    pixels = b"".join(numbered_image(number, width, height).tobytes() for number in range(count))
    source = f"-v error -f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {fps} -i -".split()
    subprocess.run(["ffmpeg", *source, *options, f"file:{path}"], input=pixels, check=True)
    return path
