"""The tables and indexes that make queries quick. All of them are derived from `events` and `tracks`."""

# An episode takes the number of its first event to arrive. Either event may come first.
_ADD_TO_EPISODE = """
INSERT INTO episodes SELECT * FROM events_as_episodes WHERE {which}
ON CONFLICT (camera, episode, zone, type) DO UPDATE SET
    time = iif(excluded.start_event IS NULL AND start_event IS NOT NULL, time, excluded.time),
    duration = coalesce(excluded.duration, duration),
    start_event = coalesce(excluded.start_event, start_event),
    end_event = coalesce(excluded.end_event, end_event);
"""

# `time` is an episode's start, and its first four indexes serve the same filters as those of `events`.
# An episode with d `digits` in its duration that spans a moment began less than 10^d seconds before it.
QUERY_TABLES = f"""
CREATE TABLE episodes (
    number INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    episode TEXT NOT NULL,
    zone TEXT NOT NULL,
    type TEXT NOT NULL,
    time REAL NOT NULL,
    duration REAL,
    start_event INTEGER,
    end_event INTEGER,
    digits INTEGER AS (length(CAST(duration AS INTEGER))),
    UNIQUE (camera, episode, zone, type)
);
CREATE VIEW events_as_episodes AS SELECT
    number, camera,
    CAST(coalesce(iif(type = 'scene_change', id, json_extract(json, '$.episode')), id) AS TEXT) AS episode,
    zone,
    iif(type = 'scene_change', type, 'motion') AS type,
    time - iif(type = 'end', coalesce(json_extract(json, '$.duration'), 0), 0) AS time,
    iif(type = 'end', json_extract(json, '$.duration'), NULL) AS duration,
    iif(type = 'end', NULL, number) AS start_event,
    iif(type = 'end', number, NULL) AS end_event
FROM events;
{_ADD_TO_EPISODE.format(which="true")}
CREATE INDEX episodes_by_time ON episodes (type, time);
CREATE INDEX episodes_by_camera ON episodes (camera, type, time);
CREATE INDEX episodes_by_zone ON episodes (zone, type, time);
CREATE INDEX episodes_by_camera_and_zone ON episodes (camera, zone, type, time);
CREATE INDEX episodes_by_duration ON episodes (digits, time, duration);

CREATE TRIGGER event_added AFTER INSERT ON events
BEGIN {_ADD_TO_EPISODE.format(which="number = new.number")} END;
CREATE TRIGGER event_refiled AFTER UPDATE OF time ON events
BEGIN {_ADD_TO_EPISODE.format(which="number = new.number")} END;
CREATE TRIGGER event_deleted BEFORE DELETE ON events BEGIN
    DELETE FROM episodes WHERE (camera, episode, zone, type) =
        (SELECT camera, episode, zone, type FROM events_as_episodes WHERE number = old.number);
END;

CREATE INDEX tracks_by_time ON tracks (camera, time);
CREATE INDEX tracks_by_episode ON tracks (camera, episode, object);
CREATE INDEX tracks_by_object ON tracks (camera, object, time);

CREATE TABLE activity (
    camera TEXT NOT NULL,
    span INTEGER NOT NULL,
    time INTEGER NOT NULL,
    received REAL NOT NULL,
    counts BLOB NOT NULL,
    heat BLOB NOT NULL,
    UNIQUE (camera, span, time)
);
CREATE INDEX activity_by_arrival ON activity (received);
"""
