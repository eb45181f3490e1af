"""`pidetect replay`."""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import click
from msgspec.structs import replace

from pidetect.camera.sources import open_recording
from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.cli.recordings import progress, settings_for_recordings
from pidetect.lab.dataset import frames_of, refuse_to_mix_masks
from pidetect.lab.replay import Summary, replay
from pidetect.mqtt.messages import Event, encode
from pidetect.scene.observation import SceneEvent, TrackEvent
from pidetect.settings.load import Sources

RUN = "replay"
"""Stands in for the daemon's random `run`, so that the output is the same every time."""


@click.command()
@click.argument("source")
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON, and nothing else.")
@click.option(
    "--overlay",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write a video (.mp4 or .avi) with keypoints, mask, boxes and zones.",
)
@click.option(
    "--layers",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write a video of all that auto's network sees and says, to show why a mask is wrong.",
)
@click.option(
    "--masks",
    type=click.Path(path_type=Path, file_okay=False),
    help="Write each frame's mask into this folder, from bin000001.png.",
)
@click.option(
    "--tracks",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write each frame's confirmed objects to this file, in MOTChallenge's text format.",
)
@with_sources
def command(
    sources: Sources,
    source: str,
    as_json: bool,
    overlay: Path | None,
    layers: Path | None,
    masks: Path | None,
    tracks: Path | None,
) -> None:
    """Run the daemon's pipeline on SOURCE: a video file, a folder of images, or mock.

    It runs unpaced, needs no broker, and gives the same result every time.
    """
    settings = settings_for_recordings(sources, source)
    source = frames_of(source)
    _refuse_to_overwrite(Path(source).expanduser(), overlay, layers, masks, tracks)
    if layers and settings.detector.mode != "auto":
        raise click.UsageError(f"only auto has layers, and detector.mode is {settings.detector.mode}")
    if layers and overlay and layers.resolve() == overlay.resolve():
        raise click.UsageError("--layers and --overlay need a file each")
    if masks:
        refuse_to_mix_masks(masks)
    summary = Summary()
    events: list[SceneEvent] = []
    crossings: Counter[tuple[str | None, str | None]] = Counter()
    with (
        open_recording(replace(settings.camera, source=source)) as recording,
        tracks.expanduser().open("w") if tracks else nullcontext() as table,
        progress("Replaying", recording.length) as tick,
    ):
        for event in replay(
            recording, settings, summary, overlay=overlay, layers=layers, masks=masks, tracks=table, tick=tick
        ):
            if isinstance(event, SceneEvent):
                events.append(event)
                if as_json:
                    # Not click.echo, which would write past the progress bar's hold on stdout.
                    print(
                        encode(Event.of(event, camera=settings.name, run=RUN, seq=len(events))).decode(),
                        flush=True,
                    )
            elif event.type == "cross":
                crossings[event.line, event.direction] += 1
            if not as_json:
                print(_describe(event), flush=True)
    if not as_json:
        counts = {
            line: f"{crossings[line, 'left']} left, {crossings[line, 'right']} right"
            for line in settings.scene.lines
        }
        _print_summary(summary, events, recording.fps, counts)


def _refuse_to_overwrite(source: Path, *outputs: Path | None) -> None:
    for output in outputs:
        if output and output.exists() and source.exists() and output.samefile(source):
            raise click.UsageError(f"{printable(str(output))} is the recording itself: choose another name")


def _describe(event: SceneEvent | TrackEvent) -> str:
    minutes, seconds = divmod(round(event.time, 1), 60)
    what = event.type.replace("_", " ")
    if event.zone:
        what += f" {'in ' if isinstance(event, SceneEvent) else ''}{printable(event.zone)}"
    if event.duration is not None:
        what += f" after {event.duration:.1f} s"
    if isinstance(event, TrackEvent):
        crossing = f" {printable(event.line)} to the {event.direction}" if event.line else ""
        what = f"  object {event.object}: {what}{crossing}"
    elif event.reason:
        what += f" ({event.reason})"
    return f"{minutes:3.0f}:{seconds:04.1f}  frame {event.frame:<6}  {what}"


def _print_summary(summary: Summary, events: list[SceneEvent], fps: float, crossings: dict[str, str]) -> None:
    def share(frames: int) -> str:
        return f"{frames / summary.frames:.0%}"

    width, height = summary.size
    episodes = sum(event.type == "start" and event.zone is None for event in events)
    lines = {
        "frames": f"{summary.frames} of {width}x{height}, {summary.clock + 1 / fps:.1f} s at {fps:.4g} fps",
        "foreground": f"in {share(summary.foreground_frames)} of frames",
        "motion": f"in {share(summary.motion_frames)} of frames",
        "episodes": episodes,
        "objects": len(summary.objects),
        "scene changes": sum(event.type == "scene_change" for event in events),
        **{f"across {printable(line)} ": counts for line, counts in crossings.items()},
        "mode": ", ".join(f"{mode} {share(frames)}" for mode, frames in summary.modes.most_common()),
    }
    if events:
        click.echo()
    for label, value in lines.items():
        click.echo(f"{label:<15}{value}")
