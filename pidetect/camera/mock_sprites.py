"""Paints the things that pass the mock camera. Each is rigid, and has a pattern that no other shares."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from pidetect.camera.canvas import Box, Canvas, Colour

SPOTS = 70
"""Enough to cover most of a sprite, which gives it corners to be recognised by."""
DARK = 0x1C1C22
LIGHT = 0xF4F1E6


@dataclass(frozen=True)
class Sprite:
    """`top` is the row along which it travels. It and the size are in the street's units."""

    name: str
    width: int
    height: int
    top: int
    paint: Callable[[Canvas, Random], None]
    leftwards: bool = False


def _decorate(canvas: Canvas, random: Random, box: Box, colours: tuple[Colour, ...]) -> None:
    """Scatter spots of colour over whatever is painted so far, keeping its outline."""
    outline = canvas.opaque.copy()
    left, top, width, height = box
    for _ in range(SPOTS):
        wide, high = random.uniform(7, 20), random.uniform(7, 20)
        spot = (left + random.uniform(0, width - wide), top + random.uniform(0, height - high), wide, high)
        colour = random.choice((*colours, DARK, LIGHT))
        if random.random() < 0.5:
            canvas.rectangle(spot, colour)
        else:
            point = random.randint(0, 1)
            canvas.trapezium(spot, point, 1 - point, colour)
    canvas.opaque = outline


def _paint_van(canvas: Canvas, random: Random) -> None:
    canvas.rectangle((0, 0, 112, 84), 0xF2B01E)
    _decorate(canvas, random, (3, 3, 106, 78), (0xD8432B, 0xF07F1E, 0x1F8A8A))
    canvas.trapezium((76, 20, 80, 30), 0.7, 1, 0xD8432B)
    canvas.rectangle((112, 50, 44, 34), 0xD8432B)
    canvas.trapezium((114, 25, 34, 22), 0.65, 1, 0xBFE3F2)
    canvas.rectangle((148, 58, 8, 8), LIGHT)
    for left in (14, 112):
        canvas.ellipse((left, 68, 32, 32), DARK)
        canvas.ellipse((left + 9, 77, 14, 14), LIGHT)


def _paint_robot(canvas: Canvas, random: Random) -> None:
    canvas.rectangle((0, 48, 108, 44), 0x2E6FD0)
    canvas.rectangle((12, 40, 84, 78), 0x2E6FD0)
    _decorate(canvas, random, (0, 40, 108, 78), (0x58C7F3, 0x17306E, 0xF25C9B))
    canvas.rectangle((24, 0, 60, 40), 0xC9D6E3)
    canvas.rectangle((30, 7, 48, 17), DARK)
    for left in (35, 61):
        canvas.rectangle((left, 11, 12, 9), 0x6CF0C2)
    canvas.rectangle((42, 30, 24, 5), 0x17306E)
    canvas.rectangle((6, 118, 96, 22), DARK)
    for left in range(11, 96, 24):
        canvas.ellipse((left, 122, 14, 14), 0xC9D6E3)


def _paint_balloon(canvas: Canvas, random: Random) -> None:
    canvas.ellipse((0, 0, 116, 106), 0xE03A3A)
    canvas.trapezium((12, 84, 92, 42), 1, 0.3, 0xE03A3A)
    _decorate(canvas, random, (0, 0, 116, 120), (0xFFD23F, 0x8E2DA8, 0xFF7B2E))
    canvas.trapezium((43, 126, 30, 22), 1, 0.8, 0x6B4423)


def _paint_airship(canvas: Canvas, random: Random) -> None:
    canvas.trapezium((0, 4, 44, 38), 0.2, 1, 0x14503C)
    canvas.trapezium((0, 42, 44, 38), 1, 0.2, 0x14503C)
    canvas.ellipse((6, 0, 154, 84), 0x2FB36B)
    _decorate(canvas, random, (10, 0, 146, 84), (0xC6F04D, 0x14503C, 0x3AD6D0))
    canvas.trapezium((58, 80, 56, 20), 1, 0.75, LIGHT)
    for left in (68, 81, 94):
        canvas.rectangle((left, 86, 9, 8), DARK)


# An aircraft and a vehicle never overlap, so one of each can pass at once.
AIRCRAFT = (
    Sprite("balloon", width=116, height=148, top=50, paint=_paint_balloon, leftwards=True),
    Sprite("airship", width=160, height=100, top=80, paint=_paint_airship),
)
VEHICLES = (
    Sprite("van", width=156, height=100, top=340, paint=_paint_van),
    Sprite("robot", width=108, height=140, top=300, paint=_paint_robot, leftwards=True),
)
