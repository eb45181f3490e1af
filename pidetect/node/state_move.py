"""Takes a camera's unsent events, pause, remote changes and clips along to its new name or state folder."""

import logging
import os
import threading
from contextlib import suppress
from pathlib import Path

from pidetect.errors import PidetectError
from pidetect.node.clips.folder import clips_folder, clips_of, move_clips
from pidetect.node.pause import pause_marker
from pidetect.node.uplink.outbox import move_outbox
from pidetect.settings import remote_changes
from pidetect.settings.atomic import write_atomically
from pidetect.settings.last_run import LastRun, Location
from pidetect.settings.load import Sources
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)

_moving_clips = threading.Lock()
"""A reload may start a second move while the first goes on."""


def move_state(sources: Sources, settings: Settings) -> None:
    """What cannot be moved now stays in force where it is, and is moved at a later start."""
    here = Location.of(settings)
    record = sources.last_run_file(settings)
    last_run = record.read()
    old = last_run.location.applied_to(settings)
    has_moved = not last_run.location.is_same_as(here)
    files = [(path(old), path(settings)) for path in (pause_marker, remote_changes.path_for) if has_moved]
    try:
        for source, target in files:
            if os.path.exists(source):
                target.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(target, source.read_bytes())
    except OSError as error:
        log.warning("The state stays in %s, as it cannot be moved: %s", old.state_dir, error.strerror)
        return
    earlier = [each for each in (*last_run.outboxes_left, last_run.location) if not each.is_same_as(here)]
    left = tuple(each for each in earlier if not move_outbox(each.applied_to(settings), settings))
    clips_left = _start_moving_clips((*last_run.clips_left, last_run.location), settings)
    record.write(LastRun(here, left, clips_left))
    sources.record_run(settings)
    if last_run.location not in left:  # or a daemon may still be running there
        for source, _ in files:
            with suppress(OSError):
                source.unlink()
    if old.name != settings.name:
        log.info("This camera was called %s: `pidetect forget` clears that name from the broker", old.name)


def _start_moving_clips(earlier: tuple[Location, ...], settings: Settings) -> tuple[Location, ...]:
    """In a thread, since to another disk it can take minutes. Returns the locations that have clips."""
    here = Location.of(settings).state_dir
    clips = {
        each: found
        for each in earlier
        if not each.is_same_as(Location(each.name, here)) and (found := clips_of(each.applied_to(settings)))
    }
    if clips:
        paths = [path for found in clips.values() for path in found]
        threading.Thread(target=_move_clips, args=(paths, settings), name="clip-move", daemon=True).start()
    return tuple(clips)


def _move_clips(clips: list[Path], settings: Settings) -> None:
    try:
        with _moving_clips:
            move_clips([clip for clip in clips if clip.exists()], clips_folder(settings))
    except (OSError, PidetectError) as error:
        reason = getattr(error, "strerror", error)
        log.warning("Some clips stay in %s until the next start: %s", clips[-1].parent, reason)
