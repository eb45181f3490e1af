"""Runs the demo until it is told to stop."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.live import Live
from rich.text import Text

from pidetect.demo.broker import HOST, embedded_broker
from pidetect.demo.plan import Plan
from pidetect.demo.processes import Part, running
from pidetect.demo.summary import Summary
from pidetect.settings.load import Sources

TICK_SECONDS = 0.2
TICKS_PER_REPORT = 10
"""Where the output is not a terminal, and so cannot be redrawn."""


async def run_demo(sources: Sources) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with AsyncExitStack() as stack:
        plan = Plan(sources, Path(stack.enter_context(TemporaryDirectory(prefix="pidetect-demo-"))))
        mqtt, web_port = plan.coordinator.mqtt, plan.coordinator.coordinator.port
        await stack.enter_async_context(embedded_broker(mqtt.broker_port))

        # The coordinator comes first, or it would miss the first events.
        parts = await stack.enter_async_context(running("coordinator", [plan.coordinator]))
        while not await _answers(web_port):
            if not await _tick(stop, parts):
                return
        summary = Summary(mqtt, [camera.name for camera in plan.cameras])
        stack.push_async_callback(asyncio.to_thread, summary.connection.close)
        await asyncio.to_thread(summary.connection.start_or_raise)
        cameras = await stack.enter_async_context(running("run", plan.cameras))

        print(f"The page is at http://{HOST}:{web_port}/")
        print(f"The broker is at {mqtt.address}: mosquitto_sub -p {mqtt.port} -v -t '{mqtt.prefix}/+/event'")
        print("Ctrl-C stops it all. A subscriber receives:\n", flush=True)
        await _report(summary, stop, parts + cameras)


async def _report(summary: Summary, stop: asyncio.Event, parts: list[Part]) -> None:
    console = Console()
    ticks = 0
    with Live(Text(), console=console, auto_refresh=False, redirect_stdout=False) as live:
        while await _tick(stop, parts):
            ticks += 1
            if console.is_interactive:
                live.update(Text("\n".join(summary.lines()), no_wrap=True), refresh=True)
            elif ticks % TICKS_PER_REPORT == 0:
                print(*summary.lines(), sep="\n", flush=True)


async def _tick(stop: asyncio.Event, parts: list[Part]) -> bool:
    """Waits a moment, and says whether to go on."""
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), TICK_SECONDS)
    if stop.is_set():
        return False
    for part in parts:
        part.check()
    return True


async def _answers(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection(HOST, port)
    except ConnectionError:
        return False
    writer.close()
    return True
