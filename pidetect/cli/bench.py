"""`pidetect bench`."""

from typing import get_args

import click
import msgspec

from pidetect.cli.options import with_sources
from pidetect.cli.recordings import comma_separated, print_table, progress
from pidetect.kernels import builds
from pidetect.lab.bench import DETECTOR_SHARE, Load, Timing, measure_load, time_mode, time_mog2
from pidetect.settings.camera import CameraSettings
from pidetect.settings.detector import Mode
from pidetect.settings.load import Sources, changed

SIZES = ("320x240", "640x480", "1280x720")


def _camera(source: str, size: str) -> CameraSettings:
    try:
        width, height = map(int, size.lower().split("x"))
    except ValueError:
        raise click.BadParameter(f"{size!r} is not a size such as 640x480", param_hint="--size") from None
    return changed(CameraSettings(), {"source": source, "width": width, "height": height})


@click.command()
@click.argument("source", default="mock")
@click.option(
    "--mode",
    "modes",
    multiple=True,
    default=get_args(Mode),
    metavar="MODE",
    help="A mode to time. Repeat it, or use commas.  [default: all]",
)
@click.option(
    "--size",
    "sizes",
    multiple=True,
    default=SIZES,
    show_default=True,
    metavar="WxH",
    help="A frame size to time. Repeat it, or use commas.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@with_sources
def command(
    sources: Sources, source: str, modes: tuple[str, ...], sizes: tuple[str, ...], as_json: bool
) -> None:
    """Time each mode on this machine, beside OpenCV's MOG2, and show the frame rate that it can hold.

    The frames are the mock camera's, in a Pi camera's format, or those of the recording SOURCE. The camera
    is not used, so the daemon may keep running. Last comes the load with your own settings, idle and busy.
    """
    settings = sources.load()
    detectors = [changed(settings, {"detector.mode": mode}).detector for mode in comma_separated(modes)]
    cameras = [_camera(source, size) for size in comma_separated(sizes)]
    groups: list[list[Timing]] = []
    with progress("Timing", len(cameras) * (len(detectors) + 1) + 1) as tick:
        for camera in cameras:
            groups.append([])
            for detector in [*detectors, None]:
                groups[-1].append(time_mode(camera, detector) if detector else time_mog2(camera))
                tick()
        load = measure_load(settings)
    if as_json:
        timings = [timing for group in groups for timing in group]
        report = {"kernels": builds.chosen(), "timings": timings, "load": load}
        click.echo(msgspec.json.format(msgspec.json.encode(report)))
    else:
        _print(groups)
        _print_load(load)


def _print(groups: list[list[Timing]]) -> None:
    def row(timing: Timing, peer: Timing) -> list[str]:
        names = [f"{timing.width}x{timing.height}", timing.name]
        if not (timing.frame_ms and timing.fps and peer.frame_ms):
            return [*names, "-", "-", "-"]
        fps = f"{timing.fps:.0f}" if timing.fps >= 10 else f"{timing.fps:.1f}"
        return [*names, f"{timing.frame_ms:.2f}", f"{peer.frame_ms / timing.frame_ms:.1f}x", fps]

    heading = ["size", "mode", "ms a frame", "against MOG2", "holds fps"]
    print_table(heading, [[row(timing, group[-1]) for timing in group] for group in groups], names=2)
    for refusal in (timing.refusal for group in groups for timing in group if timing.refusal):
        click.echo(f"{refusal}.")
    click.echo(
        f"Kernels: {builds.chosen()}. A rate holds if detection takes at most {DETECTOR_SHARE:.0%} of each "
        "frame's time.\nThe camera has a top rate of its own."
    )


def _print_load(load: Load) -> None:
    click.echo(
        f"\nAs configured ({load.mode}, {load.width}x{load.height} at {load.fps:g} fps), detection and "
        f"tracking take\n{load.idle_percent:.2f}% of one core while idle, "
        f"and {load.busy_percent:.2f}% while something passes."
    )
