"""What the objects of one episode did."""

import sqlite3

import msgspec
from msgspec import Struct

from pidetect.coordinator.queries.episodes import Episode
from pidetect.coordinator.queries.search import FOREVER
from pidetect.mqtt.messages import Track

LEAD_SECONDS = 2.0
"""An object is followed for a moment before it is confirmed, so its records can precede the start."""
MAX_ACTIONS = 40
"""Records of one object, besides its `done`."""

decode_track = msgspec.json.Decoder(Track).decode


class TrackedObject(Struct):
    id: int
    actions: list[Track]
    """Its `enter`, `leave`, `cross` and `still` messages that belong to the episode, oldest first."""
    done: Track | None
    """Has its path and outline. None until it has gone."""


def object_ids(database: sqlite3.Connection, episode: Episode, limit: int) -> list[int]:
    """Those that set it off, then the others: for a zone's episode, the ones that entered the zone."""
    if episode.zone is None:
        index, condition = "tracks_by_episode", "episode = :episode"
    else:
        index, condition = (
            "tracks_by_time",
            "time BETWEEN :first AND :last AND zone = :zone AND type = 'enter'",
        )
    rows = database.execute(
        f"SELECT DISTINCT object FROM tracks INDEXED BY {index}"
        f" WHERE camera = :camera AND {condition} LIMIT :limit",
        _values(episode) | {"limit": limit},
    )
    ids = [*(each.id for each in episode.objects), *(object_id for (object_id,) in rows)]
    return list(dict.fromkeys(ids))[:limit]


def tracked_object(database: sqlite3.Connection, episode: Episode, object_id: int) -> TrackedObject:
    values = _values(episode) | {"object": object_id}
    records = (
        "SELECT json FROM tracks INDEXED BY tracks_by_object"
        " WHERE camera = :camera AND object = :object AND time >= :first"
    )
    row = database.execute(f"{records} AND type = 'done' ORDER BY time LIMIT 1", values).fetchone()
    done = row and decode_track(row[0])
    # Ids start again with each run, so a `done` that does not reach back to the episode is another object's.
    if done and str(done.episode) != values["episode"] and done.time - (done.duration or 0) > episode.last:
        done = None
    rows = database.execute(
        f"{records} AND (time <= :last + {LEAD_SECONDS} OR episode = :episode) AND time <= :gone"
        f" AND type != 'done' ORDER BY time, number LIMIT {MAX_ACTIONS}",
        values | {"gone": done.time if done else FOREVER},
    )
    return TrackedObject(object_id, [decode_track(text) for (text,) in rows], done)


def _values(episode: Episode) -> dict[str, object]:
    place = {"camera": episode.camera, "zone": episode.zone, "episode": str(episode.episode)}
    return place | {"first": episode.start - LEAD_SECONDS, "last": episode.last}
