"""The settings as people are shown them: each value in force, its origin, and no secret."""

from collections.abc import Iterator
from typing import NamedTuple

from pidetect.settings.camera import CAMERA_FPS, CAMERA_WIDTH
from pidetect.settings.keys import keys_of
from pidetect.settings.load import Change, origin_of
from pidetect.settings.schema import Settings


class Described(NamedTuple):
    parts: tuple[str, ...]
    value: object
    """None if it is unset."""
    origin: str

    @property
    def name(self) -> str:
        return ".".join(self.parts)


def describe(settings: Settings, changes: list[Change]) -> Iterator[Described]:
    """Every key, and each entry of a table by itself."""
    implied = _implied(settings)
    for key in keys_of(Settings).values():
        parts = tuple(key.name.split("."))
        value = key.value_in(settings)
        if key.is_table and value:
            for entry, item in value.items():
                yield Described((*parts, entry), item, origin_of(f"{key.name}.{entry}", changes))
        else:
            value = implied.get(key.name) if value is None else value
            yield Described(parts, key.redacted(value), origin_of(key.name, changes))


def _implied(settings: Settings) -> dict[str, object]:
    """What unset keys come to, where the other settings decide that."""
    implied: dict[str, object] = {"mqtt.port": settings.mqtt.broker_port}
    if not settings.camera.is_recording:
        implied["camera.fps"] = CAMERA_FPS
        if settings.camera.height is None:
            implied["camera.width"] = CAMERA_WIDTH
    return implied
