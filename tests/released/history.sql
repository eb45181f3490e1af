-- A dump of the history.sqlite3 that pidetect 0.1.0 wrote.
BEGIN TRANSACTION;
CREATE TABLE counts (
    camera TEXT PRIMARY KEY,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    last_time REAL NOT NULL,
    received REAL NOT NULL
);
INSERT INTO "counts" VALUES('porch',1,8,1780000065.0,1780000065.01);
INSERT INTO "counts" VALUES('shed',1,1,1780000030.0,1779827230.0);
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
INSERT INTO "events" VALUES(1,'porch','5f1c0a9be2d4-1','','start',1780000000.0,1780000000.01,'{"v":1,"camera":"porch","id":"5f1c0a9be2d4-1","seq":1,"type":"start","time":1780000000.0,"frame":100,"zone":null,"episode":"5f1c0a9be2d4-e1"}');
INSERT INTO "events" VALUES(2,'porch','5f1c0a9be2d4-2','path','start',1780000000.5,1780000000.51,'{"v":1,"camera":"porch","id":"5f1c0a9be2d4-2","seq":2,"type":"start","time":1780000000.5,"frame":107,"zone":"path","episode":"5f1c0a9be2d4-e2"}');
INSERT INTO "events" VALUES(3,'porch','5f1c0a9be2d4-5','','start',1780000060.0,1780000060.01,'{"v":1,"camera":"porch","id":"5f1c0a9be2d4-5","seq":5,"type":"start","time":1780000060.0,"frame":200,"zone":null,"episode":"5f1c0a9be2d4-e3"}');
INSERT INTO "events" VALUES(4,'porch','5f1c0a9be2d4-6','path','start',1780000060.5,1780000060.51,'{"v":1,"camera":"porch","id":"5f1c0a9be2d4-6","seq":6,"type":"start","time":1780000060.5,"frame":207,"zone":"path","episode":"5f1c0a9be2d4-e4"}');
INSERT INTO "events" VALUES(5,'porch','5f1c0a9be2d4-7','path','end',1780000064.0,1780000064.01,'{"v":1,"camera":"porch","id":"5f1c0a9be2d4-7","seq":7,"type":"end","time":1780000064.0,"frame":260,"zone":"path","episode":"5f1c0a9be2d4-e4","duration":3.5,"reason":"quiet"}');
INSERT INTO "events" VALUES(6,'porch','5f1c0a9be2d4-8','','end',1780000065.0,1780000065.01,'{"v":1,"camera":"porch","id":"5f1c0a9be2d4-8","seq":8,"type":"end","time":1780000065.0,"frame":275,"zone":null,"episode":"5f1c0a9be2d4-e3","duration":5.0,"reason":"quiet"}');
INSERT INTO "events" VALUES(7,'shed','9a7e33c01b52-1','','scene_change',1779830830.0,1779827230.0,'{"v":1,"camera":"shed","id":"9a7e33c01b52-1","seq":1,"type":"scene_change","time":1780000030.0,"frame":9,"zone":null,"episode":"9a7e33c01b52-e1"}');
CREATE TABLE holes (
    camera TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    received REAL NOT NULL
);
INSERT INTO "holes" VALUES('porch',3,4,1780000060.01);
CREATE INDEX events_by_time ON events (type, time);
CREATE INDEX events_by_camera ON events (camera, type, time);
CREATE INDEX events_by_zone ON events (zone, type, time);
CREATE INDEX events_by_camera_and_zone ON events (camera, zone, type, time);
CREATE INDEX events_by_arrival ON events (received);
CREATE INDEX counts_by_arrival ON counts (received);
CREATE INDEX holes_by_camera ON holes (camera);
CREATE INDEX holes_by_arrival ON holes (received);
COMMIT;
PRAGMA user_version = 1;
