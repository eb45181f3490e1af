"""Checks that the daemon, and the person at the terminal, can use the files that they need."""

import grp
import os
import pwd
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pidetect.admin.client import JOIN_GROUP
from pidetect.admin.doctor.finding import CheckContext, Finding, failure, passed, warning
from pidetect.settings import places
from pidetect.settings.keys import keys_of
from pidetect.settings.schema import Settings

LITTLE_FREE_MEGABYTES = 100
"""Twice the free space at which clips stop being written."""
HIDDEN_FROM_THE_SERVICE = ("home", "root", "run/user", "tmp", "var/tmp")
"""By the unit's ProtectHome= and PrivateTmp=."""


def check_permissions(context: CheckContext) -> Iterator[Finding]:
    findings = [*_exposed_secrets(context), *(_out_of_reach(context) if context.is_service else [])]
    yield from findings or [passed("no secret is open to other users, and no file is out of reach")]


def check_state(context: CheckContext) -> Iterator[Finding]:
    folder = context.settings.state_dir.absolute()
    # A missing folder is left for the daemon to make, since under sudo it would get the wrong owner.
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    remedy = "events would not survive a restart; mend that, or set state_dir to another folder"
    if context.is_service and folder != places.service_state_dir(context.sources.instance):
        yield warning(
            f"the unit may write only to its own folder: unset state_dir, or add ReadWritePaths={folder}"
        )
    if context.is_service and not _service_may(existing, os.W_OK):
        yield failure(f"the service may not write to {folder}: sudo chown -R {places.SERVICE_USER}: {folder}")
        return
    try:
        free = shutil.disk_usage(existing).free // 1_000_000
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        if not (context.is_service and isinstance(error, PermissionError)):
            yield failure(f"cannot write to {folder} ({error.strerror}): {remedy}")
        return
    if free < LITTLE_FREE_MEGABYTES:
        yield warning(
            f"only {free} MB is free under {folder}: delete something, or lower clips.max_megabytes"
        )
    else:
        yield passed(f"{folder} can be written, and has {free / 1000:.1f} GB free")


def _exposed_secrets(context: CheckContext) -> Iterator[Finding]:
    settings = context.settings
    holders = [settings.mqtt.password_file, settings.mqtt.key_file]
    for key in keys_of(Settings).values():
        value = key.value_in(settings)
        if isinstance(value, str) and key.redacted(value) != value and key.name not in context.sources.pinned:
            holders.append(context.sources.path)
    for path in {holder.absolute() for holder in holders if holder}:
        if _allows(path, os.R_OK, user=None):
            yield warning(f"{path} holds a secret, and every user can read it: chmod o-rwx {path}")


def _out_of_reach(context: CheckContext) -> Iterator[Finding]:
    mqtt, camera = context.settings.mqtt, context.settings.camera
    names = [
        mqtt.password_file,
        mqtt.ca_file,
        mqtt.cert_file,
        mqtt.key_file,
        camera.is_recording and camera.source,
    ]
    for path in (Path(name) for name in names if name):
        is_hidden = any(
            map(path.is_relative_to, (places.root() / folder for folder in HIDDEN_FROM_THE_SERVICE))
        )
        if is_hidden or not path.is_absolute():
            folder = context.sources.path.parent
            yield failure(f"the service cannot see {path}: put it in {folder}, and give its whole path")
        elif os.path.exists(path) and not _service_may(path, os.R_OK):
            yield _unreadable(path)
    if context.sources.path.exists() and not _service_may(context.sources.path, os.R_OK):
        yield _unreadable(context.sources.path)
    if os.getuid() != 0 and not _is_member():
        yield warning(f"you need sudo to reach the service: {JOIN_GROUP}")


def _unreadable(path: Path) -> Finding:
    group = places.SERVICE_GROUP
    return failure(f"the service may not read {path}: sudo chgrp {group} {path} && sudo chmod g+r {path}")


def _is_member() -> bool:
    try:
        return grp.getgrnam(places.SERVICE_GROUP).gr_gid in (os.getgid(), *os.getgroups())
    except KeyError:
        return True


def _service_may(path: Path, access: int) -> bool:
    try:
        return _allows(path, access, pwd.getpwnam(places.SERVICE_USER))
    except KeyError:  # a unit of the owner's own, with a user that we do not know
        return True


def _allows(path: Path, access: int, user: pwd.struct_passwd | None) -> bool:
    """By the modes of the path and of the folders above it. `None` is any user at all."""
    groups = os.getgrouplist(user.pw_name, user.pw_gid) if user else []

    def rights(place: Path) -> int:
        found = place.stat()
        shift = 6 if user and found.st_uid == user.pw_uid else 3 if found.st_gid in groups else 0
        return stat.S_IMODE(found.st_mode) >> shift

    try:
        path = path.resolve()
        return bool(rights(path) & access) and all(rights(folder) & os.X_OK for folder in path.parents)
    except OSError:  # we cannot see it ourselves, so cannot say that the service can't
        return user is not None
