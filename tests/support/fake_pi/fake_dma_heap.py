"""Lets picamera2's own allocator run on a kernel that has no DMA heap, by handing it memfds."""

import os
from types import SimpleNamespace


def install():
    from picamera2 import dma_heap
    from picamera2.allocators import dmaallocator

    def ioctl(descriptor, request, argument):
        if request == dma_heap.DMA_HEAP_IOCTL_ALLOC:
            argument.fd = os.memfd_create("frame")
            os.ftruncate(argument.fd, argument.len)
        return 0

    dma_heap.heapNames = [os.devnull]
    dma_heap.fcntl = dmaallocator.fcntl = SimpleNamespace(ioctl=ioctl)
