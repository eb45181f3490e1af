"""Imported by the rig's picamera2, to stand in for the parts of a Pi that a container lacks."""

import os
import sys
from unittest.mock import MagicMock

import libcamera

for unused in ("kms", "pidng", "pidng.camdefs", "pidng.core"):
    sys.modules[unused] = MagicMock()

SIZE = (640, 480)


def connect():
    if hasattr(libcamera, "numbered_picture"):
        _show_the_mock_on_the_fake_sensor()
    else:
        _adapt_picamera2_to_the_virtual_camera()


def _show_the_mock_on_the_fake_sensor():
    import fake_dma_heap

    from pidetect.camera.mock import MockScene

    fake_dma_heap.install()
    scene = MockScene(*SIZE)
    libcamera.board.cameras[0].picture = lambda number, *_: scene.planes(number / 15)


def _adapt_picamera2_to_the_virtual_camera():
    from picamera2 import picamera2
    from picamera2.allocators.allocator import Allocator

    class PlanarAllocator(Allocator):
        """The virtual camera wants each plane described, and takes memfds for DMA buffers."""

        def __init__(self):
            self.sync = lambda *_: _NoSync()

        def allocate(self, configuration, use_case):
            self._buffers = {
                stream.stream: [
                    _buffer(stream.stride * stream.size.height) for _ in range(stream.buffer_count)
                ]
                for stream in configuration
            }

        def buffers(self, stream):
            return self._buffers[stream]

    picamera2.DmaAllocator = PlanarAllocator
    # It has no raw stream to ask about.
    picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "YUV420", "size": SIZE}]


def _buffer(luma):
    with os.fdopen(os.memfd_create("frame"), "wb") as memory:
        memory.truncate(luma * 3 // 2)
        planes = [libcamera.FrameBuffer.Plane() for _ in "YUV"]
        for plane, offset, length in zip(
            planes, (0, luma, luma * 5 // 4), (luma, luma // 4, luma // 4), strict=True
        ):
            plane.fd, plane.offset, plane.length = memory.fileno(), offset, length
        return libcamera.FrameBuffer(planes)


class _NoSync:
    def __enter__(self):
        pass

    def __exit__(self, *exception):
        pass
