"""Checks a camera's or a coordinator's set-up, part by part, without changing it or disturbing its daemon."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pidetect.admin.client import DaemonClient, DaemonError, LocalDaemons, as_seen_by
from pidetect.admin.doctor.broker import check_broker, check_connection
from pidetect.admin.doctor.files import check_permissions, check_state
from pidetect.admin.doctor.finding import CheckContext, Finding, failure, passed, skipped, warning
from pidetect.admin.doctor.system import check_board, check_cma, check_unit
from pidetect.camera.sources import open_camera
from pidetect.errors import PidetectError, SettingsError
from pidetect.node.control.packed import AnnotatedFrame
from pidetect.node.control.protocol import Command, ReloadResult
from pidetect.node.health import OVERLOADS
from pidetect.settings import places
from pidetect.settings.load import REMOTE, Sources

FIRST_FRAME_SECONDS = 5.0
"""More than two frame periods at the lowest camera.fps."""


def run_checks(sources: Sources) -> Iterator[tuple[str, Finding]]:
    """Each part's name with each finding, as it is made. After a bad config, raises its `SettingsError`."""
    local = LocalDaemons.find()
    daemon = local.reader(sources)
    if daemon is None and sources == Sources() and places.has_only_a_coordinator():
        sources = Sources(instance=places.COORDINATOR)
    seen = as_seen_by(daemon, sources)
    is_coordinator = seen.instance == places.COORDINATOR
    try:
        file = seen.read_file()
        settings, changes = (seen.without_remote_changes(file), []) if is_coordinator else seen.trace(file)
    except SettingsError as error:
        remedy = "" if "cannot be read" in str(error) else "; mend it with `pidetect config edit`"
        yield "config", failure(f"{error}{remedy}")
        raise
    remote = sum(change.origin == REMOTE for change in changes)
    found = f"{seen.path} is valid" if seen.path.exists() else f"there is no {seen.path}, so defaults apply"
    yield (
        "config",
        passed(found + (f", but `pidetect config show` lists {remote} set remotely" if remote else "")),
    )

    if hint := local.other_config(sources):
        yield "config", warning(hint)

    is_service = daemon.is_service if daemon else places.is_installed(seen.path)
    context = CheckContext(
        seen, settings, is_service, unreachable=None if daemon else local.why_unreachable(sources)
    )
    if daemon:
        context = _with_daemon(context, daemon, sources)
    for part, check in (COORDINATOR_CHECKS if is_coordinator else CAMERA_CHECKS).items():
        for finding in check(context):
            yield part, finding


def _with_daemon(context: CheckContext, daemon: DaemonClient, asked: Sources) -> CheckContext:
    try:
        pending, status = daemon.ask(Command.PENDING, ReloadResult).pending, daemon.status()
    except DaemonError as error:
        return replace(context, unreachable=error)
    differing = (*pending, *set(asked.pinned) - set(daemon.info.pinned))
    return replace(context, daemon=daemon, status=status, pending=pending, differing_keys=differing)


def check_config(context: CheckContext) -> Iterator[Finding]:
    problem = context.sources.remote_problem(context.settings)
    if problem and not (context.status and problem in context.status.problems):
        yield failure(problem)
    if context.daemon and context.pending:
        keys = ", ".join(context.pending)
        yield warning(f"the daemon still has its old {keys}: {context.daemon.how_to_reload}")


def check_daemon(context: CheckContext) -> Iterator[Finding]:
    """Asked afresh, since one that has just started needs the time that the other checks took."""
    if context.unreachable:
        yield failure(str(context.unreachable))
    elif context.daemon is None:
        yield skipped("it is not running")
    else:
        try:
            status = context.daemon.status()
        except DaemonError as error:
            yield failure(f"{error}: see its log")
            return
        for problem in status.problems:
            yield warning(problem) if problem in OVERLOADS.values() else failure(problem)
        if status.paused:
            yield warning("the camera is paused, and detects nothing: `pidetect resume`")
        elif not status.problems:
            yield passed(f"{context.daemon.label} is running")


def check_camera(context: CheckContext) -> Iterator[Finding]:
    if context.unreachable:
        yield skipped("a daemon that is out of reach may be using it")
        return
    if context.status and context.status.paused:
        yield skipped("it films nothing while it is paused")
        return
    try:
        if context.daemon and context.daemon_shares("camera"):
            frame, _ = context.daemon.ask(Command.ANNOTATED_FRAME, AnnotatedFrame).unpack()
            yield passed(f"the daemon gets {frame.width}x{frame.height} frames")
            return
        with open_camera(context.settings.camera) as camera:
            if first := camera.read(FIRST_FRAME_SECONDS + camera.frame_interval):
                yield passed(
                    f"{camera.description} gives {first.width}x{first.height} at {camera.fps:.4g} fps"
                )
            else:
                yield failure(f"{camera.description} has no frames: set camera.source to another")
    except PidetectError as error:
        yield failure(str(error))


Checks = dict[str, Callable[[CheckContext], Iterator[Finding]]]
COORDINATOR_CHECKS: Checks = {"broker": check_connection, "unit": check_unit, "board": check_board}
CAMERA_CHECKS: Checks = {
    "config": check_config,
    "permissions": check_permissions,
    "state": check_state,
    "camera": check_camera,
    "broker": check_broker,
    "daemon": check_daemon,
    "unit": check_unit,
    "board": check_board,
    "memory": check_cma,
}
