"""Starts pidetect's own commands, and stops them again."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pidetect.demo.plan import write_config
from pidetect.errors import PidetectError
from pidetect.settings.schema import Settings

STOPPING_SECONDS = 5
"""Before a process is killed. A daemon stops within about two."""


@dataclass(frozen=True)
class Part:
    name: str
    process: asyncio.subprocess.Process
    log: Path

    def check(self) -> None:
        if self.process.returncode is not None:
            last_line = self.log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise PidetectError(f"{self.name} stopped with status {self.process.returncode}: {last_line}")

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self.process.terminate()
            try:
                await asyncio.wait_for(self.process.wait(), STOPPING_SECONDS)
            except TimeoutError:
                self.process.kill()
        await self.process.wait()


@asynccontextmanager
async def running(command: str, each: list[Settings]) -> AsyncIterator[list[Part]]:
    parts: list[Part] = []
    try:
        for settings in each:
            parts.append(await _start(command, settings))
        yield parts
    finally:
        await asyncio.gather(*(part.stop() for part in parts))


async def _start(command: str, settings: Settings) -> Part:
    config = write_config(settings)
    log = config.with_name("log")
    # So that nothing is left behind, and `pidetect status` does not take it for this machine's camera.
    environment = os.environ | dict.fromkeys(
        ("STATE_DIRECTORY", "RUNTIME_DIRECTORY"), str(settings.state_dir)
    )
    environment.pop("NOTIFY_SOCKET", None)
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "pidetect", command, "--config", config),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment,
        )
    return Part(settings.name, process, log)
