"""Where a camera's files are. A second camera, an instance, has its own of each."""

import os
from glob import glob
from hashlib import sha256
from pathlib import Path

ROOT_VARIABLE = "PIDETECT_ROOT"
"""Names a folder that stands in for `/`, so that tests never meet an installed service."""
SERVICE_USER = SERVICE_GROUP = "pidetect"
COORDINATOR = "coordinator"
"""The instance that is not a camera."""
MAX_FILE_NAME_BYTES = 247
"""Linux allows 255, and SQLite adds `-journal`."""


def service_config(instance: str | None) -> Path:
    return root() / "etc/pidetect" / f"{instance or 'config'}.toml"


def is_service_config(path: Path) -> bool:
    return path.absolute().parent == service_config(None).parent and path.suffix == ".toml"


def is_installed(config: Path) -> bool:
    """Whether a service has run with this file."""
    return is_service_config(config) and service_state_dir(instance_of(config)).is_dir()


def instance_of(config: Path) -> str | None:
    """The instance whose service reads this file."""
    return config.stem if is_service_config(config) and config.name != service_config(None).name else None


def has_only_a_coordinator() -> bool:
    return service_config(COORDINATOR).exists() and not service_config(None).exists()


def service_unit(instance: str | None) -> str:
    if instance == COORDINATOR:
        return "pidetect-coordinator.service"
    return f"pidetect@{instance}.service" if instance else "pidetect.service"


def service_state_dir(instance: str | None) -> Path:
    return root() / "var/lib" / _folder_name(instance)


def service_runtime_dir(instance: str | None) -> Path:
    return root() / "run" / _folder_name(instance)


def default_state_dir(instance: str | None = None) -> Path:
    """systemd's `$STATE_DIRECTORY`, else the user's XDG state folder."""
    if folder := _from_environment("STATE_DIRECTORY"):
        return folder
    # Unlike Path.home(), this does not raise for a container's user, who may have no home.
    home = Path(os.path.expanduser("~"))
    return (_from_environment("XDG_STATE_HOME") or home / ".local" / "state") / _folder_name(instance)


def state_file(state_dir: Path, pattern: str, camera: str) -> Path:
    """`pattern` with the camera's name for its `{}`, or with a digest of a name that is too long."""
    camera = os.fsdecode(camera.encode())  # the same bytes in any locale
    if len(os.fsencode(pattern.format(camera))) > MAX_FILE_NAME_BYTES:
        camera = sha256(os.fsencode(camera)).hexdigest()
    return state_dir / pattern.format(camera)


def own_runtime_dirs(instance: str | None) -> list[Path]:
    """Where this process may keep a socket, best first: systemd's folder, the login's, a temporary one."""
    return _own_runtime_dirs(_folder_name(instance))


def all_runtime_dirs() -> list[Path]:
    """The runtime folders that exist, of any instance: the services' and this user's."""
    patterns = [service_runtime_dir(None).with_name("pidetect*"), *_own_runtime_dirs("pidetect*")]
    # Unlike pathlib's, this glob passes over a parent that `su` has left us unable to read.
    found = (
        pattern.parent / name
        for pattern in patterns
        for name in sorted(glob(f"{pattern.name}/", root_dir=pattern.parent))  # noqa: PTH207
    )
    return list(dict.fromkeys(found))


def _own_runtime_dirs(name: str) -> list[Path]:
    xdg = _from_environment("XDG_RUNTIME_DIR")
    # A login's folder is absent under cron and su, so its user's daemons may be in the temporary one too.
    # A folder that someone chose keeps the daemons and commands that use it apart from all others.
    is_private = xdg and xdg.parent != root() / "run/user" and os.access(xdg, os.W_OK)
    temporary = (_from_environment("TMPDIR") or Path("/tmp")) / f"{name}-{os.getuid()}"
    folders = [_from_environment("RUNTIME_DIRECTORY"), xdg and xdg / name, None if is_private else temporary]
    return [folder for folder in folders if folder]


def root() -> Path:
    return _from_environment(ROOT_VARIABLE) or Path("/")


def _folder_name(instance: str | None) -> str:
    return f"pidetect-{instance}" if instance else "pidetect"


def _from_environment(variable: str) -> Path | None:
    first = os.environ.get(variable, "").partition(":")[0]  # systemd lists several folders with colons
    return Path(first) if first else None
