"""The `[scene]` section."""

from typing import Annotated

from msgspec import Meta, field

from pidetect.settings.section import Name, Section

MAX_POLYGONS = 32
MAX_CORNERS = 256

Coordinate = Annotated[float, Meta(ge=0, le=1)]
Point = tuple[Coordinate, Coordinate]
"""x, y, from 0, 0 at the picture's top left to 1, 1 at its bottom right."""
Polygon = Annotated[
    tuple[Point, ...],
    Meta(
        min_length=3,
        max_length=MAX_CORNERS,
        extra={
            "allowed": f"a polygon of 3 to {MAX_CORNERS} points from 0 to 1, such as [[0, 0], [1, 0], [1, 1]]"
        },
    ),
]
Line = Annotated[
    tuple[Point, Point], Meta(extra={"allowed": "two points from 0 to 1, such as [[0.5, 1], [0.5, 0]]"})
]


class SceneSettings(Section):
    """What counts as motion, and where."""

    min_area: Annotated[
        float, Meta(gt=0, le=0.5, description="The smallest object, as a share of the picture's area.")
    ] = 0.0002
    min_travel: (
        Annotated[
            float,
            Meta(
                ge=0,
                le=0.5,
                description="How far an object must go to be motion, as a share of the picture's longer "
                "side. Unset, movement on the spot counts too. At 0, so does any object that lasts.",
            ),
        ]
        | None
    ) = None
    confirm_seconds: Annotated[
        float, Meta(ge=0, le=30, description="The least time that an object is followed before it is motion.")
    ] = 0.0
    end_seconds: Annotated[
        float, Meta(ge=0, le=3600, description="How long after the last motion its episode ends.")
    ] = 2.0
    stationary_seconds: Annotated[
        float,
        Meta(gt=0, le=3600, description="How long an object must stay put for a `still` message on `track`."),
    ] = 10.0
    zones: Annotated[
        dict[Name, Polygon],
        Meta(
            max_length=MAX_POLYGONS,
            description="Named polygons with events of their own, in 0 to 1 coordinates: "
            "{ path = [[0, 0.5], [1, 0.5], [1, 1], [0, 1]] }.",
        ),
    ] = field(default_factory=dict)
    zone_heights: Annotated[
        dict[Name, tuple[Coordinate, Coordinate]],
        Meta(
            max_length=MAX_POLYGONS,
            description="For a zone, the least and greatest height of the objects that count in it, as "
            "shares of the picture's height: { path = [0.25, 1] }.",
        ),
    ] = field(default_factory=dict)
    lines: Annotated[
        dict[Name, Line],
        Meta(
            max_length=MAX_POLYGONS,
            description="Named counting lines, each two points in 0 to 1 coordinates: "
            "{ gate = [[0.5, 1], [0.5, 0]] }.",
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
        for name, (least, greatest) in self.zone_heights.items():
            if name not in self.zones:
                raise ValueError(f"zone_heights.{name} names no zone in scene.zones: add one, or unset it")
            if least >= greatest:
                raise ValueError(f"zone_heights.{name} must give the least height first, then a greater one")
        for name, (first, second) in self.lines.items():
            if first == second:
                raise ValueError(f"lines.{name} has no length: its two points are the same")


def _is_flat(polygon: Polygon) -> bool:
    first_x, first_y = polygon[0]
    spokes = [(x - first_x, y - first_y) for x, y in polygon]
    far_x, far_y = max(spokes, key=lambda spoke: abs(spoke[0]) + abs(spoke[1]))
    return all(abs(far_x * y - far_y * x) < 1e-9 for x, y in spokes)
