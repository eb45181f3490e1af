"""Lets a renamed camera keep its unsent events, its pause and its remote changes.

All three are stored by name, since cameras that one user starts by hand share a state folder.
"""

import logging
import os
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from pidetect.node.pause import pause_marker
from pidetect.node.uplink.outbox import Outbox, outbox_path
from pidetect.settings import remote_changes
from pidetect.settings.atomic import write_atomically
from pidetect.settings.load import Sources
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)


def follow_renaming(sources: Sources, settings: Settings) -> bool:
    """True if the camera had another name before. What cannot be moved now is moved at a later start."""
    if "name" in sources.pinned:  # not a renaming, but one of several cameras that share a config file
        return False
    record = _name_record(sources, settings)
    try:
        former = os.fsdecode(record.read_bytes()) if record.exists() else None
        if former == settings.name or (former and not _move_state(replace(settings, name=former), settings)):
            return False
        record.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(record, os.fsencode(settings.name))
    except OSError:  # the outbox reports a state folder that cannot be written
        return False
    if former:
        log.info("This camera was called %s: `pidetect forget` clears that name from the broker", former)
    return bool(former)


def _name_record(sources: Sources, settings: Settings) -> Path:
    """Holds the name that this config file gave last time."""
    config = sha256(os.fsencode(sources.path.absolute())).hexdigest()[:16]
    return settings.state_dir / f"last-name-{config}"


def _move_state(old: Settings, new: Settings) -> bool:
    if outbox_path(old.state_dir, old.name).exists():
        with closing(_outbox(old)) as former, closing(_outbox(new)) as present:
            if not present.take_over(former):
                return False
    for path_of in (pause_marker, remote_changes.path_for):
        if path_of(old).exists():
            path_of(old).replace(path_of(new))
    return True


def _outbox(camera: Settings) -> Outbox:
    return Outbox(camera.state_dir, camera.name, run="renaming")
