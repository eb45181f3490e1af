"""Lets picamera2's own allocator run on a kernel that has no DMA heap, by handing it memfds."""

import errno
import os
from pathlib import Path
from types import SimpleNamespace


def _bytes_in_use():
    buffers = [
        path.stat() for path in Path("/proc/self/fd").iterdir() if "memfd:frame" in str(path.resolve())
    ]
    return sum({each.st_ino: each.st_size for each in buffers}.values())


def install(cma_bytes=None):
    from picamera2 import dma_heap
    from picamera2.allocators import dmaallocator

    used_before = _bytes_in_use()

    def ioctl(descriptor, request, argument):
        if request == dma_heap.DMA_HEAP_IOCTL_ALLOC:
            if cma_bytes is not None and _bytes_in_use() - used_before + argument.len > cma_bytes:
                raise OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))
            argument.fd = os.memfd_create("frame")
            os.ftruncate(argument.fd, argument.len)
        return 0

    dma_heap.heapNames = [os.devnull]
    dma_heap.fcntl = dmaallocator.fcntl = SimpleNamespace(ioctl=ioctl)
