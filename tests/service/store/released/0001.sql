BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE cameras (
	generation INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	settings JSON NOT NULL,
	finished BOOLEAN NOT NULL,
	damage TEXT,
	UNIQUE (id)
);
INSERT INTO "cameras" VALUES(1,'gate','{"min_vehicle_px": null, "region": null, "masks": [[[0.0, 0.0], [0.1, 0.0], [0.0, 0.1]]], "lines": [{"name": "a", "points": [[0.0, 0.5], [1.0, 0.5]]}], "id": "gate", "url": "a.mp4", "name": null, "username": "me", "enabled": true, "location": null, "labels": {"site": "north"}, "start_time": null, "password": "p@ss"}',0,NULL);
CREATE TABLE crops (
	vehicle TEXT NOT NULL,
	number INTEGER NOT NULL,
	time DOUBLE NOT NULL,
	jpeg BLOB NOT NULL,
	PRIMARY KEY (vehicle, number)
);
INSERT INTO "crops" VALUES('car',0,1001.0,X'FFD8');
INSERT INTO "crops" VALUES('bush',0,1002.0,X'FFD8');
INSERT INTO "crops" VALUES('car',1,1003.0,X'FFD8');
CREATE TABLE dossiers (
	id TEXT NOT NULL,
	epoch BIGINT NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "dossiers" VALUES('bush',1,'{"id":"bush","first_seen":1000.0,"last_seen":1002.0,"already_present":false,"box":[0.1,0.1,0.2,0.2],"models":"fvpn-f+aln-a","revision":1,"evidence":[{"time":1002.0,"quality":1.0,"scores":{"vehicle":0.1,"attributes":{"pose":{"front":1.0},"color":{"red":1.0},"type":{"sedan":0.4,"suv":0.35,"van":0.25}}}}],"held":{"bush.1.0":{"kind":"vehicle.entered","time":1002.0,"box":[0.1,0.1,0.2,0.2],"reason":null,"line":null,"direction":null}},"verified":false,"exit_reason":null}');
INSERT INTO "dossiers" VALUES('car',1,'{"id":"car","first_seen":1000.0,"last_seen":1003.0,"already_present":false,"box":[0.1,0.1,0.2,0.2],"models":"fvpn-f+aln-a","revision":2,"evidence":[{"time":1001.0,"quality":1.0,"scores":{"vehicle":0.4,"attributes":{"pose":{"front":1.0},"color":{"red":1.0},"type":{"sedan":0.4,"suv":0.35,"van":0.25}}}},{"time":1003.0,"quality":1.0,"scores":{"vehicle":0.9,"attributes":{"pose":{"front":1.0},"color":{"red":1.0},"type":{"sedan":0.4,"suv":0.35,"van":0.25}}}}],"held":{},"verified":true,"exit_reason":null}');
CREATE TABLE events (
	seq INTEGER NOT NULL,
	id TEXT NOT NULL,
	camera TEXT NOT NULL,
	time DOUBLE NOT NULL,
	kind TEXT NOT NULL,
	vehicle TEXT,
	pose TEXT,
	color TEXT,
	type TEXT,
	category TEXT,
	labels JSON NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (seq),
	UNIQUE (id)
);
INSERT INTO "events" VALUES(1,'gate-1.began','gate',1000.0,'camera.online',NULL,NULL,NULL,NULL,NULL,'{"site": "north"}','{"camera":"gate","location":null,"labels":{"site":"north"},"simulated":false,"id":"gate-1.began","seq":1,"kind":"camera.online","time":"1970-01-01T00:16:40Z","models":"fvpn-f+aln-a","vehicle":null,"reason":null,"error":null,"line":null,"direction":null}');
INSERT INTO "events" VALUES(2,'car.1.0','gate',1001.0,'vehicle.entered','car','front','red','unknown','car','{"site": "north"}','{"camera":"gate","location":null,"labels":{"site":"north"},"simulated":false,"id":"car.1.0","seq":2,"kind":"vehicle.entered","time":"1970-01-01T00:16:41Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.65,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"unknown","confidence":0.4},"category":{"value":"car","confidence":0.75},"box":[0.1,0.1,0.2,0.2],"id":"car","camera":"gate","simulated":false,"first_seen":"1970-01-01T00:16:40Z","last_seen":"1970-01-01T00:16:43Z","already_present":false,"exit_reason":null,"crops":2},"reason":null,"error":null,"line":null,"direction":null}');
CREATE TABLE paths (
	vehicle TEXT NOT NULL,
	revision INTEGER NOT NULL,
	points JSON NOT NULL,
	PRIMARY KEY (vehicle, revision)
);
INSERT INTO "paths" VALUES('car',1,'[[1001.0, 0.15, 0.2, 0.1, 0.1]]');
INSERT INTO "paths" VALUES('bush',1,'[[1002.0, 0.15, 0.2, 0.1, 0.1]]');
INSERT INTO "paths" VALUES('car',2,'[[1003.0, 0.15, 0.2, 0.1, 0.1]]');
CREATE TABLE runs (
	epoch INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	camera TEXT NOT NULL,
	generation BIGINT NOT NULL,
	origin JSON NOT NULL,
	reading JSON,
	next_number BIGINT NOT NULL,
	last_time DOUBLE,
	closed BOOLEAN NOT NULL
);
INSERT INTO "runs" VALUES(1,'gate',1,'{"camera": "gate", "location": null, "labels": {}, "simulated": false}','{"fingerprint": "x", "start": 1000.0, "done_until": -1}',5,1004.0,0);
CREATE TABLE spans (
	epoch BIGINT NOT NULL,
	until DOUBLE NOT NULL,
	since DOUBLE NOT NULL,
	PRIMARY KEY (epoch, until)
);
INSERT INTO "spans" VALUES(1,1004.0,1000.0);
CREATE TABLE vehicles (
	seq INTEGER NOT NULL,
	id TEXT NOT NULL,
	camera TEXT NOT NULL,
	first_seen DOUBLE NOT NULL,
	last_seen DOUBLE NOT NULL,
	pose TEXT,
	color TEXT,
	type TEXT,
	category TEXT,
	labels JSON NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (seq),
	UNIQUE (id)
);
INSERT INTO "vehicles" VALUES(1,'car','gate',1000.0,1003.0,'front','red','unknown','car','{"site": "north"}','{"confidence":0.65,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"unknown","confidence":0.4},"category":{"value":"car","confidence":0.75},"box":[0.1,0.1,0.2,0.2],"id":"car","camera":"gate","simulated":false,"first_seen":"1970-01-01T00:16:40Z","last_seen":"1970-01-01T00:16:43Z","already_present":false,"exit_reason":null,"crops":2}');
CREATE INDEX runs_by_camera ON runs (camera, epoch);
CREATE INDEX runs_by_closed ON runs (closed);
CREATE INDEX vehicles_by_camera ON vehicles (camera, seq);
CREATE INDEX vehicles_by_time ON vehicles (last_seen);
CREATE INDEX events_by_camera ON events (camera, seq);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_vehicle ON events (vehicle);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('cameras',1);
INSERT INTO "sqlite_sequence" VALUES('runs',1);
COMMIT;
