"""Stands for the build of the kernels that suits this CPU. native.pyi lists what it holds."""

import sys

from pidetect.kernels import builds

sys.modules[__name__] = builds.load(builds.chosen())
