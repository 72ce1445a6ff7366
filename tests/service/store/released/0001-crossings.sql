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
INSERT INTO "cameras" VALUES(1,'north-2','{"min_vehicle_px": null, "region": null, "masks": [], "lines": [{"name": "a", "points": [[0.0, 0.5], [1.0, 0.5]]}], "id": "north-2", "url": "rtsp://192.0.2.10/a", "name": null, "username": null, "enabled": true, "location": null, "labels": {}, "start_time": null, "password": null}',0,NULL);
CREATE TABLE crops (
	vehicle TEXT NOT NULL,
	number INTEGER NOT NULL,
	time DOUBLE NOT NULL,
	jpeg BLOB NOT NULL,
	PRIMARY KEY (vehicle, number)
);
INSERT INTO "crops" VALUES('north-2-2-5-0',0,1777593601.0,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-5-0',1,1777593601.6,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-5-0',2,1777593602.0,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-5-0',3,1777593603.8,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-25-0',0,1777593605.0,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-25-0',1,1777593605.6,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-25-0',2,1777593606.4,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-60-0',0,1777593612.0,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-60-0',1,1777593612.6,X'FFD8');
INSERT INTO "crops" VALUES('north-2-2-60-0',2,1777593613.2,X'FFD8');
CREATE TABLE dossiers (
	id TEXT NOT NULL,
	epoch BIGINT NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "dossiers" VALUES('north-2-2-60-0',2,'{"id":"north-2-2-60-0","first_seen":1777593612.0,"last_seen":1777593613.8,"already_present":false,"box":[0.7,0.55,0.9,0.75],"models":"fvpn-f+aln-a","revision":3,"evidence":[{"time":1777593612.0,"quality":0.054,"scores":{"vehicle":0.9,"attributes":{"pose":{"front":1.0},"color":{"red":1.0},"type":{"sedan":1.0}}}},{"time":1777593612.6,"quality":0.053999999999999986,"scores":{"vehicle":0.9,"attributes":{"pose":{"front":1.0},"color":{"red":1.0},"type":{"sedan":1.0}}}},{"time":1777593613.2,"quality":0.053999999999999986,"scores":{"vehicle":0.9,"attributes":{"pose":{"front":1.0},"color":{"red":1.0},"type":{"sedan":1.0}}}}],"held":{},"verified":true,"exit_reason":null}');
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
INSERT INTO "events" VALUES(1,'north-2-2.began','north-2',1777593600.0,'camera.online',NULL,NULL,NULL,NULL,NULL,'{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2.began","seq":1,"kind":"camera.online","time":"2026-05-01T00:00:00Z","models":"fvpn-f+aln-a","vehicle":null,"reason":null,"error":null,"line":null,"direction":null}');
INSERT INTO "events" VALUES(2,'north-2-2-5-0.1.0','north-2',1777593601.4,'vehicle.entered','north-2-2-5-0','front','red','sedan','car','{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2-5-0.1.0","seq":2,"kind":"vehicle.entered","time":"2026-05-01T00:00:01.400000Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.1,0.22,0.3,0.42],"id":"north-2-2-5-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:01Z","last_seen":"2026-05-01T00:00:01.400000Z","already_present":false,"exit_reason":null,"crops":1},"reason":null,"error":null,"line":null,"direction":null}');
INSERT INTO "events" VALUES(3,'north-2-2-5-0.2.0','north-2',1777593601.667,'line.crossed','north-2-2-5-0','front','red','sedan','car','{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2-5-0.2.0","seq":3,"kind":"line.crossed","time":"2026-05-01T00:00:01.667000Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.1,0.3,0.3,0.5],"id":"north-2-2-5-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:01Z","last_seen":"2026-05-01T00:00:01.800000Z","already_present":false,"exit_reason":null,"crops":2},"reason":null,"error":null,"line":"a","direction":"forward"}');
INSERT INTO "events" VALUES(4,'north-2-2-5-0.4.0','north-2',1777593603.0,'vehicle.exited','north-2-2-5-0','front','blue','sedan','car','{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2-5-0.4.0","seq":4,"kind":"vehicle.exited","time":"2026-05-01T00:00:03Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"blue","confidence":0.982},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.1,0.7,0.3,0.9],"id":"north-2-2-5-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:01Z","last_seen":"2026-05-01T00:00:03Z","already_present":false,"exit_reason":"left","crops":4},"reason":"left","error":null,"line":null,"direction":null}');
INSERT INTO "events" VALUES(5,'north-2-2-25-0.1.0','north-2',1777593605.4,'vehicle.entered','north-2-2-25-0','front','red','sedan','car','{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2-25-0.1.0","seq":5,"kind":"vehicle.entered","time":"2026-05-01T00:00:05.400000Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.4,0.49,0.6,0.69],"id":"north-2-2-25-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:05Z","last_seen":"2026-05-01T00:00:05.400000Z","already_present":false,"exit_reason":null,"crops":1},"reason":null,"error":null,"line":null,"direction":null}');
INSERT INTO "events" VALUES(6,'north-2-2-25-0.2.0','north-2',1777593606.091,'line.crossed','north-2-2-25-0','front','red','sedan','car','{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2-25-0.2.0","seq":6,"kind":"line.crossed","time":"2026-05-01T00:00:06.091000Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.4,0.3,0.6,0.5],"id":"north-2-2-25-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:05Z","last_seen":"2026-05-01T00:00:06.200000Z","already_present":false,"exit_reason":null,"crops":2},"reason":null,"error":null,"line":"a","direction":"backward"}');
INSERT INTO "events" VALUES(7,'north-2-2-25-0.4.0','north-2',1777593607.0,'vehicle.exited','north-2-2-25-0','front','red','sedan','car','{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2-25-0.4.0","seq":7,"kind":"vehicle.exited","time":"2026-05-01T00:00:07Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.4,0.05,0.6,0.25],"id":"north-2-2-25-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:05Z","last_seen":"2026-05-01T00:00:07Z","already_present":false,"exit_reason":"left","crops":3},"reason":"left","error":null,"line":null,"direction":null}');
INSERT INTO "events" VALUES(8,'north-2-2-60-0.1.0','north-2',1777593612.4,'vehicle.entered','north-2-2-60-0','front','red','sedan','car','{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2-60-0.1.0","seq":8,"kind":"vehicle.entered","time":"2026-05-01T00:00:12.400000Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.7,0.2,0.9,0.4],"id":"north-2-2-60-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:12Z","last_seen":"2026-05-01T00:00:12.400000Z","already_present":false,"exit_reason":null,"crops":1},"reason":null,"error":null,"line":null,"direction":null}');
INSERT INTO "events" VALUES(9,'north-2-2-60-0.2.0','north-2',1777593612.8,'line.crossed','north-2-2-60-0','front','red','sedan','car','{}','{"camera":"north-2","location":null,"labels":{},"simulated":false,"id":"north-2-2-60-0.2.0","seq":9,"kind":"line.crossed","time":"2026-05-01T00:00:12.800000Z","models":"fvpn-f+aln-a","vehicle":{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.7,0.3,0.9,0.5],"id":"north-2-2-60-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:12Z","last_seen":"2026-05-01T00:00:13Z","already_present":false,"exit_reason":null,"crops":2},"reason":null,"error":null,"line":"a","direction":"forward"}');
CREATE TABLE paths (
	vehicle TEXT NOT NULL,
	revision INTEGER NOT NULL,
	points JSON NOT NULL,
	PRIMARY KEY (vehicle, revision)
);
INSERT INTO "paths" VALUES('north-2-2-5-0',1,'[[1777593601.0, 0.2, 0.3, 0.2, 0.2], [1777593601.2, 0.2, 0.3599, 0.2, 0.2], [1777593601.4, 0.2, 0.42, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-5-0',2,'[[1777593601.6, 0.2, 0.48, 0.2, 0.2], [1777593601.8, 0.2, 0.54, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-5-0',3,'[[1777593602.0, 0.2, 0.6, 0.2, 0.2], [1777593602.2, 0.2, 0.66, 0.2, 0.2], [1777593602.4, 0.2, 0.72, 0.2, 0.2], [1777593602.6, 0.2, 0.78, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-5-0',4,'[[1777593602.8, 0.2, 0.84, 0.2, 0.2], [1777593603.0, 0.2, 0.9, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-25-0',1,'[[1777593605.0, 0.5, 0.8, 0.2, 0.2], [1777593605.2, 0.5, 0.7451, 0.2, 0.2], [1777593605.4, 0.5, 0.69, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-25-0',2,'[[1777593605.6, 0.5, 0.635, 0.2, 0.2], [1777593605.8, 0.5, 0.58, 0.2, 0.2], [1777593606.0, 0.5, 0.525, 0.2, 0.2], [1777593606.2, 0.5, 0.47, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-25-0',3,'[[1777593606.4, 0.5, 0.415, 0.2, 0.2], [1777593606.6, 0.5, 0.36, 0.2, 0.2], [1777593606.8, 0.5, 0.305, 0.2, 0.2], [1777593607.0, 0.5, 0.25, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-60-0',1,'[[1777593612.0, 0.8, 0.3, 0.2, 0.2], [1777593612.2, 0.8, 0.3499, 0.2, 0.2], [1777593612.4, 0.8, 0.4, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-60-0',2,'[[1777593612.6, 0.8, 0.45, 0.2, 0.2], [1777593612.8, 0.8, 0.5, 0.2, 0.2], [1777593613.0, 0.8, 0.55, 0.2, 0.2]]');
INSERT INTO "paths" VALUES('north-2-2-60-0',3,'[[1777593613.2, 0.8, 0.6, 0.2, 0.2], [1777593613.4, 0.8, 0.65, 0.2, 0.2], [1777593613.6, 0.8, 0.7, 0.2, 0.2], [1777593613.8, 0.8, 0.75, 0.2, 0.2]]');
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
INSERT INTO "runs" VALUES(1,'north-2',1,'{"camera": "north-2", "location": null, "labels": {}, "simulated": false}',NULL,0,NULL,1);
INSERT INTO "runs" VALUES(2,'north-2',1,'{"camera": "north-2", "location": null, "labels": {}, "simulated": false}',NULL,14,1777593620.0,0);
CREATE TABLE spans (
	epoch BIGINT NOT NULL,
	until DOUBLE NOT NULL,
	since DOUBLE NOT NULL,
	PRIMARY KEY (epoch, until)
);
INSERT INTO "spans" VALUES(2,1777593620.0,1777593600.0);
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
INSERT INTO "vehicles" VALUES(1,'north-2-2-5-0','north-2',1777593601.0,1777593603.0,'front','blue','sedan','car','{}','{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"blue","confidence":0.982},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.1,0.7,0.3,0.9],"id":"north-2-2-5-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:01Z","last_seen":"2026-05-01T00:00:03Z","already_present":false,"exit_reason":"left","crops":4}');
INSERT INTO "vehicles" VALUES(2,'north-2-2-25-0','north-2',1777593605.0,1777593607.0,'front','red','sedan','car','{}','{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.4,0.05,0.6,0.25],"id":"north-2-2-25-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:05Z","last_seen":"2026-05-01T00:00:07Z","already_present":false,"exit_reason":"left","crops":3}');
INSERT INTO "vehicles" VALUES(3,'north-2-2-60-0','north-2',1777593612.0,1777593613.8,'front','red','sedan','car','{}','{"confidence":0.9,"pose":{"value":"front","confidence":1.0},"color":{"value":"red","confidence":1.0},"type":{"value":"sedan","confidence":1.0},"category":{"value":"car","confidence":1.0},"box":[0.7,0.55,0.9,0.75],"id":"north-2-2-60-0","camera":"north-2","simulated":false,"first_seen":"2026-05-01T00:00:12Z","last_seen":"2026-05-01T00:00:13.800000Z","already_present":false,"exit_reason":null,"crops":3}');
CREATE INDEX runs_by_camera ON runs (camera, epoch);
CREATE INDEX runs_by_closed ON runs (closed);
CREATE INDEX vehicles_by_camera ON vehicles (camera, seq);
CREATE INDEX vehicles_by_time ON vehicles (last_seen);
CREATE INDEX events_by_camera ON events (camera, seq);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_vehicle ON events (vehicle);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('cameras',1);
INSERT INTO "sqlite_sequence" VALUES('runs',2);
COMMIT;
