"""The history's tables."""

from pidetect.coordinator.queries.tables import QUERY_TABLES
from pidetect.database import RunningClock

WHOLE_FRAME = ""
"""Stands in the `zone` column for an event without a zone. No zone can have this name."""

# Every index ends in (type, time), and a query merges the types that it wants. So these four serve
# all eight combinations of filters without reading a row that is not returned.
_EVENTS = """
CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    id TEXT NOT NULL,
    zone TEXT NOT NULL,
    type TEXT NOT NULL,
    time REAL NOT NULL,
    received REAL NOT NULL,
    json TEXT NOT NULL,
    UNIQUE (camera, id)
);
CREATE INDEX events_by_time ON events (type, time);
CREATE INDEX events_by_camera ON events (camera, type, time);
CREATE INDEX events_by_zone ON events (zone, type, time);
CREATE INDEX events_by_camera_and_zone ON events (camera, zone, type, time);
CREATE INDEX events_by_arrival ON events (received);

CREATE TABLE counts (
    camera TEXT PRIMARY KEY,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    last_time REAL NOT NULL,
    received REAL NOT NULL
);
CREATE INDEX counts_by_arrival ON counts (received);

CREATE TABLE holes (
    camera TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    received REAL NOT NULL
);
CREATE INDEX holes_by_camera ON holes (camera);
CREATE INDEX holes_by_arrival ON holes (received);
"""

# `received` is on the running clock. `camera_time` is set while an event is filed earlier than its own time.
_TRACKS_AND_CATCH_UP = f"""
{RunningClock.migration("events")}

ALTER TABLE events ADD COLUMN camera_time REAL;
UPDATE events SET camera_time = json_extract(json, '$.time') WHERE time >= received + 3600;
CREATE INDEX events_filed_early ON events (camera_time) WHERE camera_time IS NOT NULL;

CREATE TABLE tracks (
    number INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    id TEXT NOT NULL,
    zone TEXT NOT NULL,
    type TEXT NOT NULL,
    time REAL NOT NULL,
    received REAL NOT NULL,
    json TEXT NOT NULL,
    episode TEXT,
    object INTEGER NOT NULL,
    UNIQUE (camera, id)
);
CREATE INDEX tracks_by_arrival ON tracks (received);

CREATE TABLE cursors (camera TEXT NOT NULL, topic TEXT NOT NULL, cursor TEXT, PRIMARY KEY (camera, topic));

ALTER TABLE holes RENAME TO gaps;
ALTER TABLE gaps ADD COLUMN series TEXT NOT NULL DEFAULT '';
ALTER TABLE counts RENAME TO counts_by_name;
CREATE TABLE counts (
    camera TEXT NOT NULL,
    series TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    last_time REAL NOT NULL,
    received REAL NOT NULL,
    PRIMARY KEY (camera, series)
);
INSERT INTO counts SELECT camera, '', first, last, last_time, received FROM counts_by_name;
DROP TABLE counts_by_name;
CREATE INDEX counts_by_arrival ON counts (received);
"""

MIGRATIONS = [_EVENTS, _TRACKS_AND_CATCH_UP, QUERY_TABLES]
