"""All of the settings."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from pidetect.settings.camera import CameraSettings
from pidetect.settings.clips import ClipSettings
from pidetect.settings.coordinator import CoordinatorSettings
from pidetect.settings.detector import DetectorSettings
from pidetect.settings.mqtt import MqttSettings, PublishSettings, RemoteSettings
from pidetect.settings.places import default_state_dir
from pidetect.settings.scene import SceneSettings
from pidetect.settings.section import MAX_NAME_LENGTH, Name, Section


def default_name(instance: str | None = None) -> str:
    suffix = f"-{instance}" if instance else ""
    return os.uname().nodename[: MAX_NAME_LENGTH - len(suffix)] + suffix


class Settings(Section):
    """Which camera this is, and where it keeps its files."""

    name: Annotated[
        Name,
        Meta(
            description="The camera's name in topics.",
            extra={"default": "the host name, or <host>-<instance> for a second camera"},
        ),
    ] = field(default_factory=default_name)
    state_dir: Annotated[
        Path,
        Meta(
            description="The folder for unsent events, remote changes, clips and the coordinator's history.",
            extra={"default": "systemd's $STATE_DIRECTORY, else ~/.local/state/pidetect"},
        ),
    ] = field(default_factory=default_state_dir)
    camera: CameraSettings = field(default_factory=CameraSettings)
    detector: DetectorSettings = field(default_factory=DetectorSettings)
    scene: SceneSettings = field(default_factory=SceneSettings)
    mqtt: MqttSettings = field(default_factory=MqttSettings)
    publish: PublishSettings = field(default_factory=PublishSettings)
    remote: RemoteSettings = field(default_factory=RemoteSettings)
    clips: ClipSettings = field(default_factory=ClipSettings)
    coordinator: CoordinatorSettings = field(default_factory=CoordinatorSettings)
