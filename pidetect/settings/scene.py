"""The `[scene]` section."""

from typing import Annotated

from msgspec import Meta, field

from pidetect.settings.section import Name, Section

MAX_POLYGONS = 32
MAX_CORNERS = 256

Coordinate = Annotated[float, Meta(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Coordinate, Coordinate], ...], Meta(min_length=3, max_length=MAX_CORNERS)]
"""Corners as x, y, from 0, 0 at the picture's top left to 1, 1 at its bottom right."""


class SceneSettings(Section):
    """What counts as motion, and where."""

    min_area: Annotated[
        float, Meta(gt=0, le=0.5, description="The smallest object, as a share of the picture's area.")
    ] = 0.0005
    min_travel: Annotated[
        float,
        Meta(
            ge=0,
            le=0.5,
            description="How far an object must move to be motion, as a share of the picture's longer side.",
        ),
    ] = 0.025
    confirm_seconds: Annotated[
        float, Meta(ge=0, le=30, description="How long an object must be followed before it is motion.")
    ] = 0.4
    end_seconds: Annotated[
        float, Meta(ge=0, le=3600, description="How long after the last motion its episode ends.")
    ] = 2.0
    zones: Annotated[
        dict[Name, Polygon],
        Meta(
            max_length=MAX_POLYGONS,
            description="Named polygons with events of their own, in 0 to 1 coordinates: "
            "{ path = [[0, 0.5], [1, 0.5], [1, 1], [0, 1]] }.",
        ),
    ] = field(default_factory=dict)
    ignore: Annotated[
        tuple[Polygon, ...],
        Meta(
            max_length=MAX_POLYGONS,
            description="Polygons in which nothing is detected or published: [[[0, 0], [1, 0], [1, 0.1]]].",
        ),
    ] = ()

    def __post_init__(self) -> None:
        polygons = {f"zones.{name}": polygon for name, polygon in self.zones.items()}
        polygons |= {f"ignore[{place}]": polygon for place, polygon in enumerate(self.ignore)}
        for key, polygon in polygons.items():
            if _is_flat(polygon):
                raise ValueError(f"{key} encloses nothing: its corners lie on one line")


def _is_flat(polygon: Polygon) -> bool:
    first_x, first_y = polygon[0]
    spokes = [(x - first_x, y - first_y) for x, y in polygon]
    far_x, far_y = max(spokes, key=lambda spoke: abs(spoke[0]) + abs(spoke[1]))
    return all(abs(far_x * y - far_y * x) < 1e-9 for x, y in spokes)
