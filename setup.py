"""Builds the kernels: translated to C once, then compiled once for each instruction set."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("cython_ext")
# A helper that is left as a call passes its vectors through memory, so GCC's limits on `inline` are raised.
INLINING = {"max-inline-insns-single": 3000, "large-function-insns": 20000, "large-stack-frame": 65536}
COMMON_FLAGS = [
    "-O3",
    "-g0",
    "-fno-strict-aliasing",
    *(f"--param={name}={limit}" for name, limit in INLINING.items()),
]


def instruction_sets() -> dict[str, list[str]]:
    """The builds for the compiler's target, with their flags.

    The machine's own name would mislead: 32-bit Raspberry Pi OS usually runs on a 64-bit Linux kernel.
    """
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    target = subprocess.check_output([*compiler, "-dumpmachine"], text=True)
    if target.startswith("x86_64"):
        return {"plain": [], "sse2": [], "avx2": ["-mavx2"]}
    if target.startswith(("aarch64", "arm64")):
        return {"plain": [], "neon": []}
    if target.startswith("arm"):
        return {"plain": [], "neon": ["-march=armv7-a", "-mfpu=neon"]}
    return {"plain": []}


def translate(target: Path) -> None:
    """In a process of its own, for Cython and the compiler do not fit in a 512 MB Pi together."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # A module enters itself in sys.modules under this name, which therefore must not be `native`.
    options = ["--module-name", "pidetect.kernels._build", "-I", KERNELS, "-o", target]
    subprocess.run([sys.executable, "-m", "cython", *options, KERNELS / "native.pyx"], check=True)


class BuildKernels(build_ext):
    def run(self) -> None:
        translated = Path(self.build_temp, "native.c")
        newest = max(path.stat().st_mtime for path in KERNELS.rglob("*.*"))
        if self.force or not translated.exists() or translated.stat().st_mtime < newest:
            translate(translated)
        for extension in self.extensions:
            extension.sources = [str(translated)]
        self.parallel = None  # the builds share one object file, since they share one source
        super().run()

    def copy_file(self, source: str, target: str, **_options: object) -> None:
        """Replaces a module in one step, so that a running process keeps its old one whole."""
        shutil.copy(source, f"{target}.new")
        Path(f"{target}.new").replace(target)


def kernels_for(name: str, flags: list[str]) -> Extension:
    return Extension(
        f"pidetect.kernels._{name}",
        sources=[],
        depends=sorted(str(path) for path in KERNELS.rglob("*.*")),
        include_dirs=[str(KERNELS)],
        define_macros=[(f"PIDETECT_{name.upper()}", None), ("PyInit__build", f"PyInit__{name}")],
        extra_compile_args=COMMON_FLAGS + flags,
    )


setup(
    ext_modules=[kernels_for(name, flags) for name, flags in instruction_sets().items()],
    cmdclass={"build_ext": BuildKernels},
)
