"""Takes a camera's unsent events, pause and remote changes along to its new name or state folder."""

import logging
import os
from contextlib import suppress

from pidetect.node.pause import pause_marker
from pidetect.node.uplink.outbox import move_outbox
from pidetect.settings import remote_changes
from pidetect.settings.atomic import write_atomically
from pidetect.settings.last_run import LastRun, Location
from pidetect.settings.load import Sources
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)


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
            if os.path.exists(source):  # noqa: PTH110 - Path.exists raises for a folder that we may not enter
                target.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(target, source.read_bytes())
    except OSError as error:
        log.warning("The state stays in %s, as it cannot be moved: %s", old.state_dir, error.strerror)
        return
    earlier = [each for each in (*last_run.outboxes_left, last_run.location) if not each.is_same_as(here)]
    left = tuple(each for each in earlier if not move_outbox(each.applied_to(settings), settings))
    record.write(LastRun(here, left))
    sources.record_run(settings)
    if last_run.location not in left:  # or a daemon may still be running there
        for source, _ in files:
            with suppress(OSError):
                source.unlink()
    if old.name != settings.name:
        log.info("This camera was called %s: `pidetect forget` clears that name from the broker", old.name)
