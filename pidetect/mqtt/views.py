"""The `view` message: what an object looks like to one camera, as ORB descriptors and no picture."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from pidetect.mqtt.messages import MAX_POINTS, MAX_SIDE, Count, Label, Pixel, Time
from pidetect.settings.section import Name

MAX_VIEW_BYTES = 64 * 1024
"""`MAX_FEATURES` take about 50 kB."""
MIN_FEATURES = 20
"""Fewer could not give a match its 12 places."""
MAX_FEATURES = 800
"""The sum of the budgets of the image pyramid's levels."""
DESCRIPTOR_BYTES = 32
"""ORB's 256 bits."""

Position = Annotated[float, Meta(ge=0, le=MAX_SIDE)]
Degrees = Annotated[int, Meta(ge=0, lt=360)]


class View(Struct, frozen=True, kw_only=True):
    """One view of a moving object. The coordinator matches views to recognise the object again."""

    v: Literal[1]
    camera: Name
    run: Label
    frame: Count
    time: Time
    object: Annotated[Count, Meta(description="The object's `id` in this run's foreground messages.")]
    keypoints: Annotated[
        list[tuple[Position, Position, Degrees]],
        Meta(min_length=MIN_FEATURES, max_length=MAX_FEATURES, description="x, y and direction."),
    ]
    descriptors: Annotated[bytes, Meta(description="32 bytes for each keypoint, end to end, in base64.")]
    outline: Annotated[
        tuple[tuple[Pixel, Pixel], ...], Meta(max_length=MAX_POINTS, description="A polygon of its shape.")
    ] = ()

    def __post_init__(self) -> None:
        if len(self.descriptors) != len(self.keypoints) * DESCRIPTOR_BYTES:
            raise ValueError(f"a view needs {DESCRIPTOR_BYTES} bytes of descriptor for each keypoint")
