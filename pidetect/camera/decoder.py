"""Decodes video with PyAV, and converts it to the full-range YUV420 that a Pi camera gives."""

import logging
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any

import av
import av.filter
import numpy as np
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext

from pidetect.camera.shape import Orientation, oriented, wanted_size
from pidetect.frame import Planes
from pidetect.settings.camera import CameraSettings

AVFMT_NOTIMESTAMPS = 0x80
"""FFmpeg's flag for a format whose timestamps it makes up, at a guessed rate."""
RAW_FORMATS = frozenset({"h264", "hevc"})
"""These have no timestamps either, though FFmpeg 5 does not flag them."""
MOST_PIXELS_FOR_ONE_THREAD = 1280 * 720
"""Decoding on several threads costs more CPU and delays frames, so it is kept for larger pictures."""

# PyAV 10 passes FFmpeg's log to Python's. It names no file, and may hold a URL's password.
logging.getLogger("libav").setLevel(logging.CRITICAL + 1)


def has_video(container: InputContainer) -> bool:
    """Whether it has a video stream that FFmpeg can decode."""
    return bool(container.streams.video and container.streams.video[0].codec_context)


def has_timestamps(container: InputContainer) -> bool:
    return not (int(container.format.flags) & AVFMT_NOTIMESTAMPS or container.format.name in RAW_FORMATS)


def decode(container: InputContainer) -> Generator[tuple[float | None, av.VideoFrame], None, None]:
    """The frames of the first video stream, with their timestamps in seconds. Closes the container.

    A damaged packet is skipped, and an error in reading ends the stream.
    """
    with container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        if codec.width * codec.height > MOST_PIXELS_FOR_ONE_THREAD:
            codec.thread_type = "AUTO"
        else:
            codec.thread_count = 1
        # AVI stores only decoding times, and the presentation times that FFmpeg guesses are out of order.
        field = "dts" if container.format.name == "avi" else "pts"
        tick = float(stream.time_base or 0) if has_timestamps(container) else 0
        try:
            for packet in _packets(container):
                for frame in decode_packet(codec, packet):
                    ticks = getattr(frame, field)
                    yield ticks * tick if tick and ticks is not None else None, frame
        finally:
            # PyAV 10 frees a decoder with the GIL held, and deadlocks if one of its threads is logging.
            decode_packet(codec, None)


def decode_packet(codec: VideoCodecContext, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
    """No frames for a damaged packet. None drains the decoder."""
    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []


def _packets(container: InputContainer) -> Iterator["av.Packet[Any] | None"]:
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(video=0) if packet.size)
    yield None


class YuvConverter:
    """Converts, scales and orients. The first frame sets the size of all.

    It uses a filter graph, since PyAV 10's `reformat` ignores a frame's range.
    """

    def __init__(self, settings: CameraSettings, max_default_width: int | None = None) -> None:
        self._settings = settings
        self._max_default_width = max_default_width
        self._orientation = Orientation.of(settings)
        self._graph: av.filter.Graph | None = None

    def __call__(self, frame: av.VideoFrame) -> Planes:
        self._graph = self._graph or self._build_graph(frame)
        self._graph.push(frame)
        converted = self._graph.pull()
        assert isinstance(converted, av.VideoFrame)
        return oriented(planes_of(converted), self._orientation)

    def _build_graph(self, frame: av.VideoFrame) -> av.filter.Graph:
        """The `scale` filter follows any later change of the input's size or format."""
        default_width = min(frame.width, self._max_default_width or frame.width)
        width, height = wanted_size(self._settings, (frame.width, frame.height), default_width)
        graph = av.filter.Graph()
        filters = [
            graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
            ),
            graph.add("scale", f"{width}:{height}:flags=area:out_range=full:threads=1"),
            graph.add("format", "yuv420p"),
            graph.add("buffersink"),
        ]
        for source, sink in pairwise(filters):
            source.link_to(sink)
        graph.configure()
        return graph


def planes_of(frame: av.VideoFrame) -> Planes:
    """Views of a planar frame's own memory, which they keep alive."""
    return tuple(
        np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
        for plane in frame.planes
    )
