"""The history's tables."""

SCHEMA_VERSION = 1
WHOLE_FRAME = ""
"""Stands in the `zone` column for an event without a zone. No zone can have this name."""

# Every index ends in (type, time), and a query merges the types that it wants. So these four serve
# all eight combinations of filters without reading a row that is not returned.
SCHEMA = """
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
