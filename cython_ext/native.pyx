# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: binding=False, auto_pickle=False
"""pidetect's kernels. setup.py compiles this one module once for each instruction set."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc cimport math
from libc.stdint cimport *
from libc.stdlib cimport *
from libc.string cimport memcmp, memcpy, memset

from vector cimport *

import numpy as np


cdef extern from "system.h":
    const char* runnable_builds()
    void ask_for_huge_pages(void* start, size_t size)


RUNNABLE_BUILDS = tuple(runnable_builds().decode().split())

include "memory.pxi"
include "hashing.pxi"
include "planes.pxi"
include "colour.pxi"
include "fast.pxi"
include "runs.pxi"
include "enlarge.pxi"
include "coco.pxi"
include "block_events.pxi"
include "lfbbm.pxi"
include "hulls.pxi"
include "keypoint_mask.pxi"
include "median.pxi"
include "pbas_features.pxi"
include "pbas.pxi"
include "auto/auto.pxi"
include "scene/tracker.pxi"
include "scene/motion_filter.pxi"
include "scene/evidence.pxi"
include "scene/polyline.pxi"
include "scene/trail.pxi"
