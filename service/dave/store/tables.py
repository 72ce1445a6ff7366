"""The tables. Every change needs a migration, and a test holds the two together. Times are Unix seconds."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")

cameras = Table(
    "cameras",
    metadata,
    # A new source makes a new row, so a generation is never used twice, even by a camera deleted and added again.
    Column("generation", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("settings", JSON, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("damage", Text),
    sqlite_autoincrement=True,
)

runs = Table(
    "runs",
    metadata,
    Column("epoch", Serial, primary_key=True),
    Column("camera", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("origin", JSON, nullable=False),
    Column("reading", JSON(none_as_null=True)),
    Column("next_number", BigInteger, nullable=False),
    Column("last_time", Double),
    Column("closed", Boolean, nullable=False),
    Index("runs_by_camera", "camera", "epoch"),
    Index("runs_by_closed", "closed"),
    sqlite_autoincrement=True,
)

spans = Table(
    "spans",
    metadata,
    Column("epoch", BigInteger, primary_key=True),
    Column("until", Double, primary_key=True),
    Column("since", Double, nullable=False),
    Column("roster", Text),
)

dossiers = Table(
    "dossiers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("epoch", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)

vehicles = Table(
    "vehicles",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("camera", Text, nullable=False),
    Column("first_seen", Double, nullable=False),
    Column("last_seen", Double, nullable=False),
    *(Column(name, Text) for name in ("pose", "color", "type", "category")),
    Column("labels", JSON, nullable=False),
    Column("body", Text, nullable=False),
    Column("epoch", BigInteger),
    Index("vehicles_by_camera", "camera", "seq"),
    Index("vehicles_by_time", "last_seen"),
    Index("vehicles_in_view", "camera", "last_seen", "first_seen"),
)

crops = Table(
    "crops",
    metadata,
    Column("vehicle", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("jpeg", LargeBinary, nullable=False),
)

paths = Table(
    "paths",
    metadata,
    Column("vehicle", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("points", JSON, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("camera", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("vehicle", Text),
    *(Column(name, Text) for name in ("pose", "color", "type", "category")),
    Column("labels", JSON, nullable=False),
    Column("body", Text, nullable=False),
    Index("events_by_camera", "camera", "seq"),
    Index("events_by_time", "time"),
    Index("events_by_vehicle", "vehicle"),
)

looks = Table(
    "looks",
    metadata,
    Column("id", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("category", "type", "color")),
    Index("looks_by_values", "category", "type", "color", unique=True),
)

tallies = Table(
    "tallies",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("measure", "camera", "name", "way")),
    Column("hour", BigInteger, primary_key=True),
    Column("epoch", BigInteger, primary_key=True),
    Column("until", Double, nullable=False),
    Column("records", LargeBinary, nullable=False),
)
