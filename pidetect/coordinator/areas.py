"""A camera's zones, lines and ignored areas, as the zone editor reads and saves them."""

from hashlib import sha256

import msgspec
from msgspec import UNSET, Struct, UnsetType

from pidetect.coordinator.camera_state import CameraState
from pidetect.coordinator.remote import CameraRefusedError, ConflictError, Remote
from pidetect.mqtt.messages import Request

VALID_SECONDS = 8.0
"""The camera refuses a save that reaches it later, so none applies long after its request has timed out."""

Points = list[list[float]]


class Areas(Struct, forbid_unknown_fields=True):
    """The body of `PUT /api/zones`. The camera checks the shapes, as it does those in its file."""

    zones: dict[str, Points]
    ignore: list[Points]
    lines: dict[str, Points] | UnsetType = UNSET
    zone_heights: dict[str, list[float]] | UnsetType = UNSET
    revision: str | None = None
    """That of the areas which were edited. Without it, the body replaces whatever is there."""


def areas_of(camera: CameraState) -> Areas:
    if camera.areas is None:
        raise CameraRefusedError(f"{camera.name} has zones with too many corners to edit here")
    areas = msgspec.json.decode(msgspec.json.encode(camera.areas), type=Areas)
    areas.revision = sha256(msgspec.json.encode(areas, order="deterministic")).hexdigest()[:16]
    return areas


class AreaEditor:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._saving: set[str] = set()

    async def save(self, camera: CameraState, areas: Areas) -> None:
        """The camera checks again, by its `scene_revision`, for a change that is still on its way here."""
        tables = msgspec.to_builtins(areas)
        revision = tables.pop("revision")
        expected = None
        if revision:
            before = areas_of(camera)
            if revision != before.revision or camera.name in self._saving:
                raise ConflictError(camera.name)
            expected = camera.scene_revision
            # A table that is sent overrides the camera's config file from then on.
            tables = {name: table for name, table in tables.items() if table != getattr(before, name)}
        if not tables:
            return
        settings = {f"scene.{name}": table for name, table in tables.items()}
        expires = camera.now() + VALID_SECONDS
        request = Request(action="set", settings=settings, if_revision=expected, expires=expires)
        self._saving.add(camera.name)
        try:
            response = await self._remote.ask(camera.name, request)
        finally:
            self._saving.discard(camera.name)
        camera.set_areas(tables, response.scene_revision or camera.scene_revision)
