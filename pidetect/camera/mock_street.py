"""Paints the mock camera's background: a street, different for each seed."""

from random import Random

from pidetect.camera.canvas import Canvas, shade

# From the top of the picture down, in units of 1/480 of its height.
HEIGHT = 480
PAVEMENT = 290
ROAD = 340

WALLS = (0xB5654A, 0xD9B98C, 0x8FA3A8, 0xC98F5A, 0x9C5B52, 0xCFC8B8, 0x7F9678)
ROOFS = (0x4A4E57, 0x6B3F36, 0x3F4A4F)
DOORS = (0x24445C, 0x6E2230, 0x2B4D3A, 0x33302E)
PANES = (0x2C3E50, 0x36495C, 0x22303C, 0xE8CF86)
WINDOW_FRAME = 0xEFEBE0
LEAVES = 0x4C7A3A


def paint_street(canvas: Canvas, random: Random) -> None:
    _paint_sky(canvas, random)
    left = -random.uniform(0, 60)
    while left < canvas.width:
        left += _paint_house(canvas, random, left)
    _paint_ground(canvas, random)
    for trunk in range(random.randrange(40, 200), int(canvas.width), random.randrange(260, 380)):
        _paint_tree(canvas, random, trunk)
    canvas.texture((0, 0, canvas.width, HEIGHT), random, (1, 1), 2)


def _paint_sky(canvas: Canvas, random: Random) -> None:
    for band in range(0, PAVEMENT, 10):
        canvas.rectangle((0, band, canvas.width, 10), shade(0x7FAAD4, 1 + band / 900))
    for left in range(random.randrange(120), int(canvas.width), 230):
        top = random.uniform(10, 40)
        for puff in range(4):
            canvas.ellipse((left + 20 * puff, top + random.uniform(0, 12), 52, 22), 0xDDE8F2)


def _paint_house(canvas: Canvas, random: Random, left: float) -> float:
    """Returns the house's width."""
    bays, floors = random.randint(3, 4), random.randint(3, 4)
    width, height = 34 * bays + 12, 48 * floors + 8
    top = PAVEMENT - height
    canvas.rectangle((left + random.uniform(20, width - 34), top - 40, 13, 30), 0x7A4A3C)
    canvas.trapezium((left, top - 26, width, 26), 0.75, 1, random.choice(ROOFS))
    canvas.texture((left + width / 8, top - 26, width * 0.75, 26), random, (6, 3), 9)
    canvas.rectangle((left, top, width, height), random.choice(WALLS))
    canvas.texture((left, top, width, height), random, (9, 4), 13)
    door = random.randrange(bays)
    for floor in range(floors):
        for bay in range(bays):
            x, y = left + 12 + 34 * bay, PAVEMENT - 44 - 48 * floor
            if (floor, bay) == (0, door):
                canvas.rectangle((x - 1, y, 24, 44), WINDOW_FRAME)
                canvas.rectangle((x + 2, y + 3, 18, 41), random.choice(DOORS))
            else:
                canvas.rectangle((x, y, 22, 30), WINDOW_FRAME)
                for pane in (2, 12):
                    canvas.rectangle((x + pane, y + 2, 8, 25), random.choices(PANES, (5, 5, 5, 1))[0])
    return width


def _paint_ground(canvas: Canvas, random: Random) -> None:
    pavement = (0, PAVEMENT, canvas.width, ROAD - PAVEMENT - 6)
    canvas.rectangle(pavement, 0xB0A99C)
    canvas.texture(pavement, random, (22, 9), 16)
    canvas.rectangle((0, ROAD - 6, canvas.width, 6), 0xD2CEC4)
    road = (0, ROAD, canvas.width, HEIGHT - ROAD)
    canvas.rectangle(road, 0x686A6E)
    for left in range(-random.randrange(90), int(canvas.width), 96):
        canvas.rectangle((left, 408, 50, 6), 0xDEDCD0)
    canvas.texture(road, random, (10, 6), 15)
    canvas.texture(road, random, (2, 2), 7)


def _paint_tree(canvas: Canvas, random: Random, left: float) -> None:
    canvas.trapezium((left - 7, 230, 14, 92), 0.6, 1, 0x4E3B2A)
    canvas.ellipse((left - 44, 160, 88, 96), shade(LEAVES, 0.6))
    for _ in range(40):
        x, y = random.triangular(-52, 52), random.triangular(-56, 56)
        canvas.ellipse((left + x - 9, 208 + y - 7, 18, 14), shade(LEAVES, random.uniform(0.7, 1.4) - y / 200))
