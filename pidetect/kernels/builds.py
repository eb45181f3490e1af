"""The builds of the kernels, one for each instruction set. All give the same output."""

import os
from importlib import import_module
from types import ModuleType

from pidetect.errors import SettingsError

VARIABLE = "PIDETECT_KERNELS"


def load(name: str) -> ModuleType:
    return import_module(f"pidetect.kernels._{name}")


def runnable() -> tuple[str, ...]:
    """The builds that this CPU can run, the fastest first."""
    return tuple(load("plain").RUNNABLE_BUILDS)


def chosen() -> str:
    """The build that the environment asks for, or else the fastest."""
    names = runnable()
    name = os.environ.get(VARIABLE) or names[0]
    if name not in names:
        raise SettingsError(f"{VARIABLE} is {name!r}, but this CPU runs only {', '.join(names)}")
    return name
