"""`pidetect status`."""

import click

from pidetect.admin.client import find_daemon
from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.mqtt.messages import Status, encode
from pidetect.settings.load import Sources

HEALTH_COLOURS = {"ok": "green", "degraded": "yellow", "paused": "yellow"}
UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


@click.command()
@with_sources
@click.option("--json", "as_json", is_flag=True, help="Print the status message, as MQTT carries it.")
def command(sources: Sources, as_json: bool) -> None:
    """Say how the running daemon is doing."""
    daemon = find_daemon(sources)
    status = daemon.status()
    if as_json:
        click.echo(encode(status))
        return
    click.echo(f"{click.style(printable(status.camera), bold=True)}: {styled_health(status)}")
    if status.paused:
        click.echo("  It detects and films nothing until `pidetect resume`.")
    for problem in status.problems:
        click.secho(f"  ! {printable(problem)}", fg="yellow")
    rows = _rows(status) | {
        "daemon": f"{status.version}, process {daemon.info.pid}, up {_span(status.uptime)}"
    }
    for label, text in rows.items():
        if text:
            click.echo(f"  {label:12} {printable(text)}")


def styled_health(status: Status) -> str:
    return click.style(status.health, fg=HEALTH_COLOURS.get(status.health, "red"), bold=True)


def _rows(status: Status) -> dict[str, str | None]:
    size = f"{status.width}x{status.height} at " if status.width else ""
    return {
        "picture": f"{size}{status.fps:.1f} fps, {status.frame_ms:.1f} ms a frame",
        "frames": f"{status.frames:,} handled, {status.dropped:,} dropped",
        "method": f"{status.mode}: {status.reason}" if status.reason else status.mode,
        "zones": ", ".join(status.zones),
        "lines": ", ".join(status.lines),
        "ignored": f"{len(status.ignore)} area{'s' * (len(status.ignore) > 1)}" if status.ignore else "",
        "events": f"{status.queued_events:,} waiting for the broker, {status.dropped_events:,} lost",
        "tracks": f"{status.queued_tracks:,} waiting for the broker, {status.dropped_tracks:,} lost",
        "foreground": f"{status.dropped_messages:,} messages not sent" if status.dropped_messages else "",
        "remote": ", ".join(status.remote),
        "temperature": "" if status.temperature is None else f"{status.temperature:.0f} °C",
    }


def _span(seconds: float) -> str:
    """In the two largest units that it fills."""
    rest = int(seconds)
    parts: list[str] = []
    for unit, length in UNITS:
        count, rest = divmod(rest, length)
        if count or parts or length == 1:
            parts.append(f"{count} {unit}")
    return " ".join(parts[:2])
