"""The settings of the demo's cameras and coordinator."""

import logging
from pathlib import Path

import msgspec
import tomlkit

from pidetect.demo.broker import HOST, free_port
from pidetect.settings import places
from pidetect.settings.config_file import ConfigFile
from pidetect.settings.load import REMOTE, Sources
from pidetect.settings.schema import Settings
from pidetect.settings.validate import changed

ZONES = {
    "east-gate": {"gate": [[0.52, 0.42], [0.94, 0.42], [0.97, 0.96], [0.44, 0.96]]},
    "high-street": {"road": [[0.03, 0.6], [0.97, 0.6], [0.97, 0.97], [0.03, 0.97]]},
    "market": {"sky": [[0.04, 0.04], [0.7, 0.04], [0.6, 0.44], [0.04, 0.44]]},
}
"""By camera."""
LINES = {"high-street": {"crossing": [[0.5, 0.97], [0.5, 0.6]]}}
FEATURES = {
    "publish.home_assistant": True,
    "publish.descriptors": True,
    "remote.zones": True,
    "remote.snapshot": True,
}

# Anything else could take the demo off loopback, or into a real camera's files.
ADJUSTABLE = (
    *("detector.", "scene.", "publish.", "remote."),
    *("camera.fps", "camera.width", "camera.height", "mqtt.port", "mqtt.prefix", "coordinator.port"),
)

log = logging.getLogger(__name__)


class Plan:
    def __init__(self, sources: Sources, folder: Path) -> None:
        overrides = _overrides(sources)
        requested = changed(Settings(), overrides)
        # A camera that is installed here would empty its outbox into a broker on the usual port.
        is_installed = requested.mqtt.port is None and places.service_config(None).exists()
        common = {
            "mqtt.host": HOST,
            "mqtt.port": free_port(0 if is_installed else requested.mqtt.broker_port),
            "coordinator.port": free_port(requested.coordinator.port),
        }

        def settings_for(name: str, own: dict[str, object]) -> Settings:
            place = {"name": name, "state_dir": str(folder / name)}
            return changed(changed(Settings(), own), overrides | common | place)

        self.coordinator = settings_for("coordinator", {})
        self.cameras = [
            settings_for(
                name,
                {
                    "camera.source": f"mock:{seed}",
                    "scene.zones": zones,
                    "scene.lines": LINES.get(name, {}),
                    **FEATURES,
                },
            )
            for seed, (name, zones) in enumerate(ZONES.items(), start=1)
        ]


def write_config(settings: Settings) -> Path:
    """As a file, since remote control cannot change what `--set` has fixed."""
    settings.state_dir.mkdir()
    path = settings.state_dir / "config.toml"
    path.write_text(tomlkit.dumps(_without_nulls(msgspec.to_builtins(settings, enc_hook=str))), "utf-8")
    return path


def _overrides(sources: Sources) -> dict[str, object]:
    """What the user asked of the demo. The machine's own config file is not meant for it."""
    file = sources.read_file() if sources.config else ConfigFile(sources.path, "")
    overrides = {key: value for key, value, origin in sources.trace(file)[1] if origin != REMOTE}
    if ignored := [key for key in overrides if not key.startswith(ADJUSTABLE)]:
        log.warning("The demo chooses these itself: %s", ", ".join(ignored))
    return {key: value for key, value in overrides.items() if key not in ignored}


def _without_nulls(table: dict[str, object]) -> dict[str, object]:
    return {
        key: _without_nulls(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }
