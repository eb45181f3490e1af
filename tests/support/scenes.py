"""Made-up videos of what fools motion detectors, each with and without a visitor who must be found.

for shot in play("hard_shadow", visitor=True, fps=15, size=(320, 240)):
    shot.time, shot.bgr, shot.truth
"""

from dataclasses import dataclass

import numpy as np

from tests.support import effects as fx
from tests.support.stage import Shot, Stage, background_of, crossing, figure, ramp

FOREVER = 1e9
DAYLIGHT_NOISE = 2


@dataclass(frozen=True)
class Script:
    row: str
    """The kind of trouble."""
    view: str
    behind: tuple = ()
    """Effects on the background alone."""
    over: tuple = ()
    """Effects on the visitor too."""
    seconds: float = 12
    visit: tuple = (5, 9)
    """When the visitor comes into view, and when it has gone."""
    visitor: object = None
    """Unless given, a person who crosses during `visit`."""
    changes: tuple = ()
    """The times at which the view becomes another."""
    sigma: object = None
    """The sensor's noise at a time."""


def _light(row, view, *over, **more):
    return Script(row, view, over=over, **more)


def _cloud(start, seconds):
    return fx.lighting(lambda time, x, y: 1 - 0.4 * (ramp(time, start, seconds) - ramp(time, 8, seconds)))


def _stops(start, seconds):
    stop, go = start + 2, start + 2 + seconds
    route = [(start, "left", 0.66), (stop, 0.5, 0.68), (go, 0.5, 0.68), (go + 2, "right", 0.7)]
    return {"visitor": figure("person", 0.36, route), "visit": (start, go + 2), "seconds": go + 5}


def _leaves(kind, tall, at):
    route = [(at, 0.45, 0.68), (at + 2.5, "right", 0.7)]
    return {"visitor": figure(kind, tall, route, wanted_from=at), "visit": (at, at + 2.5), "seconds": at + 12}


def _passes(kind, tall, seconds, y=0.66):
    visitor = crossing(4, 4 + seconds, kind, tall, y)
    return {"visitor": visitor, "visit": (4, 4 + seconds), "seconds": seconds + 7.5}


def _dusk(view, seconds):
    return Script(
        "dusk",
        view,
        over=(fx.dusk(3, seconds),),
        seconds=seconds + 12,
        visit=(seconds + 5, seconds + 9),
        # At a mean of 15, only something pale stands out from the noise at all.
        visitor=crossing(seconds + 5, seconds + 9, "pale person"),
        sigma=lambda time: DAYLIGHT_NOISE + 10 * ramp(time, 3, seconds),
    )


def _infrared(view, start, end):
    return Script(
        "infrared",
        view,
        over=(fx.infrared(start, end),),
        visit=(6, 9),
        changes=tuple(time for time in (start, end) if 0 < time < FOREVER),
        sigma=lambda time: 6 if start <= time < end else DAYLIGHT_NOISE,
    )


def _moved(view, effect, *changes):
    settled = changes[-1] + 3.5
    return Script(
        "moved", view, behind=(effect,), seconds=settled + 6, visit=(settled, settled + 3), changes=changes
    )


SCENES = {
    "cloud": _light("clouds", "lawn", _cloud(4, 3)),
    "quick_cloud": _light("clouds", "street", _cloud(4, 1)),
    "soft_shadow": _light("clouds", "lawn", fx.sweeping_shadow(3, 9, 0.4, softness=0.35)),
    "hard_shadow": _light("clouds", "building", fx.sweeping_shadow(3, 9, 0.4, softness=0.03)),
    "light_switch": _light("lamp", "office", fx.steps((4, 0.55), (7, 1), (10, 1.5))),
    "local_lamp": _light("lamp", "office", fx.lamp(4, 7.5, 1.0, 0.3)),
    "warming_lamp": _light("lamp", "street", fx.lamp(4, 7.5, 1.2, 0.25, rise=0.7)),
    "spotlight": _light("lamp", "street", fx.lamp(4, 7.5, 0.8, 0.25, edge=0.03)),
    "exposure_hunts": _light(
        "lamp", "building", fx.steps((4, 1.3), (4.1, 1.38), (4.25, 1.7), (4.4, 1.2), (7, 0.9), (7.2, 0.6))
    ),
    "rolling_exposure": _light(
        "lamp",
        "lawn",
        fx.lighting(lambda time, x, y: np.where((y < (time - 4) * 4) & (y > (time - 7) * 4), 0.65, 1)),
    ),
    "tone_curve": _light("lamp", "street", fx.tone_curve(4, 7, 0.65)),
    "white_balance": _light("lamp", "office", fx.tone_curve(4, 7, 1.2, tint=(0.75, 1, 1.25))),
    "infrared_on": _infrared("lawn", 4, FOREVER),
    "infrared_on_indoors": _infrared("office", 4, FOREVER),
    "infrared_off": _infrared("street", -1, 4),
    "dusk": _dusk("street", 15),
    "quick_dusk": _dusk("lawn", 5),
    "drizzle": _light("weather", "street", fx.rain(4, 40, 0.06, 0.002)),
    "heavy_rain": _light("weather", "lawn", fx.rain(4, 250, 0.12, 0.003)),
    "rain_near_lens": _light("weather", "street", fx.rain(4, 8, 0.3, 0.012)),
    "slow_snow": _light("weather", "street", fx.snow(2, 120, 0.012, speed=0.3)),
    "blizzard": _light("weather", "lawn", fx.snow(3, 300, 0.01, speed=1.2, wind=0.9)),
    "gnats": _light("weather", "street", fx.insects(4, 11, 6, 0.008, pace=1)),
    "moth": _light("weather", "street", fx.insects(4, 11, 1, 0.05, pace=1.5)),
    "leaves": Script("dynamic_background", "street", behind=(fx.foliage(0.008, 0.3),)),
    "gale": Script("dynamic_background", "building", behind=(fx.foliage(0.025, 0.55),)),
    "web": _light("dynamic_background", "street", fx.web(0.012)),
    "real_water": Script("dynamic_background", "water"),
    "real_tree": Script("dynamic_background", "tree"),
    "tremble": _light("shake", "building", fx.shake(-1, 0.005, 0.1, hertz=6)),
    "gusts": _light("shake", "street", fx.shake(4, 0.015, 0.5, hertz=3)),
    "swaying_pole": _light("shake", "lawn", fx.shake(-1, 0.025, 0.8, hertz=1)),
    "turned": _moved("street", fx.turn(4, 0.5, 0.35, 0.1, 4), 4),
    "knocked": _moved("lawn", fx.turn(4, 0, -0.15, 0.08, 8), 4),
    "hand": _moved("street", fx.cover(4, 9, 0.4, (35, 45, 80)), 4, 9),
    "slow_hand": _moved("building", fx.cover(4, 9, 1, (90, 110, 160)), 4.4, 9.4),
    "lens_cap": _moved("office", fx.cover(4, 9, 0, (6, 6, 6)), 4, 9),
    "pauses": Script("still", "street", **_stops(4, 10)),
    "stays": Script("still", "lawn", **_stops(4, 75)),
    "car_leaves": Script("ghost", "street", **_leaves("car", 0.22, at=6)),
    "there_at_start": Script("ghost", "lawn", **_leaves("person", 0.36, at=0)),
    "plain_wall": Script("featureless", "wall", visitor=crossing(5, 9, "ball", 0.3)),
    "fog": _light("featureless", "street", fx.fog(-1, 0, 0.8)),
    "fog_rolls_in": _light("featureless", "lawn", fx.fog(3, 6, 0.8), seconds=17, visit=(10, 14)),
    "walker": Script("plain", "street", **_passes("person", 0.36, 4)),
    "distant_walker": Script("plain", "lawn", **_passes("person", 0.09, 20, y=0.4)),
    "creeper": Script("plain", "street", **_passes("person", 0.36, 30)),
    "runner": Script("plain", "lawn", **_passes("person", 0.25, 1.8)),
    "close_up": Script("plain", "office", **_passes("person", 1.7, 3, y=0.8)),
    "fast_car": Script("plain", "street", **_passes("car", 0.2, 1)),
    "distant_car": Script("plain", "lawn", **_passes("car", 0.05, 4, y=0.4)),
    "lorry": Script("plain", "street", **_passes("car", 0.6, 3, y=0.6)),
}


def play(name, *, visitor=True, fps=15, size=(320, 240), seed=0, view=None):
    """The shots. `view` swaps the background: street, lawn, building, office, mock, wall, water or tree."""
    script = SCENES[name]
    cast = (script.visitor or crossing(*script.visit)) if visitor else None
    sensor = fx.noise(script.sigma or (lambda time: DAYLIGHT_NOISE))
    effects = (*script.behind, cast, *script.over, sensor)
    # A generator each, so that a scene is the same with and without its visitor.
    stages = [Stage(*size, np.random.default_rng([seed, place])) for place in range(len(effects))]
    steps = [effect(stage) for effect, stage in zip(effects, stages, strict=True) if effect]
    picture = background_of(view or script.view, stages[0])
    for index in range(round(script.seconds * fps)):
        shot = Shot(index, index / fps, picture(index / fps), np.zeros(size[::-1], np.uint8))
        for step in steps:
            step(shot)
        yield shot
