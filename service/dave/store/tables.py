"""The tables. Every change needs a migration, and a test holds the two together. Times are Unix seconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    literal_column,
    text,
)

from dave.store.halfvec import Halfvec

metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")
_NEVER = text("0")
_DATED = text("stored IS NOT NULL")
PICTURED = literal_column("picture_bytes") > literal_column("0")
"""Spelt out, since a partial index serves no query with a parameter in its place."""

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
    *(Column(name, Text) for name in ("color", "type", "category")),
    Column("body", Text, nullable=False),
    Column("epoch", BigInteger),
    Column("facet", BigInteger),
    Column("kept", Boolean, nullable=False, server_default=false()),
    # What retention goes by: when its exit was stored, and what it takes up. Null while it is in view.
    Column("stored", Double),
    Column("picture_bytes", BigInteger),
    Column("record_bytes", BigInteger),
    Index("vehicles_by_facet", "facet", "seq", "first_seen", "last_seen"),
    Index("vehicles_by_age", "kept", "stored", "record_bytes"),
    Index("vehicles_pictured", "kept", "stored", "picture_bytes", sqlite_where=PICTURED, postgresql_where=PICTURED),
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
    Column("body", Text, nullable=False),
    Column("facet", BigInteger),
    Column("stored", Double),  # Only of a camera's own events. The others go when their vehicle does.
    Index("events_by_facet", "facet", "seq", "time"),
    Index("events_by_age", "stored", sqlite_where=_DATED, postgresql_where=_DATED),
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

scenes = Table(
    "scenes",
    metadata,
    Column("vehicle", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("box", JSON, nullable=False),
    Column("jpeg", LargeBinary, nullable=False),
)

facets = Table(
    "facets",
    metadata,
    Column("id", Serial, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("camera", "kind", "labels", "zones")),
    *(
        Column(name, Text)
        for name in ("pose", "color", "type", "category", "line", "direction", "direction_name", "zone")
    ),
    # Whichever filter is given has an index to start from. Facets are seldom added, so these cost writers nothing.
    Index("facets_by_kind", "kind", "camera", "color", "type", "category", "pose", "zones", "labels"),
    Index("facets_by_color", "color", "kind", "type", "category"),
    Index("facets_by_type", "type", "kind", "category"),
    *(
        Index(f"facets_by_{name}", name)
        for name in ("camera", "labels", "category", "pose", "line", "direction", "direction_name", "zone")
    ),
)

# The times that the rows from `low` to `high` cover. `paging` says how a block of rows is split into parts.
extents = Table(
    "extents",
    metadata,
    Column("log", Text, primary_key=True),
    Column("block", BigInteger, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("low", BigInteger, nullable=False),
    Column("high", BigInteger, nullable=False),
    Column("since", Double, nullable=False),
    Column("until", Double, nullable=False),
)

embeddings = Table(
    "embeddings",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),  # New at every change, for indexes to follow.
    Column("vehicle", BigInteger, nullable=False),  # Its `seq`. The next four repeat its row.
    Column("facet", BigInteger, nullable=False),
    Column("first_seen", Double, nullable=False),
    Column("last_seen", Double, nullable=False),
    Column("settled", Boolean, nullable=False),
    Column("model", Text, nullable=False),
    Column("vector", Halfvec()),  # Null if the vehicle's crops could not be read.
    Index("embeddings_by_vehicle", "vehicle", unique=True),
    # These three stay empty on SQLite. A vehicle joins the graph once, at its exit, since that takes milliseconds.
    Index("embeddings_by_facet", "facet", sqlite_where=_NEVER),
    Index("embeddings_in_view", "vehicle", sqlite_where=_NEVER, postgresql_where=text("NOT settled")),
    Index(
        "embeddings_nearest",
        "vector",
        postgresql_using="hnsw",
        postgresql_ops={"vector": "halfvec_ip_ops"},
        postgresql_where=text("settled"),
        sqlite_where=_NEVER,
    ),
)

# The vehicles whose embeddings were removed most recently, for indexes to follow.
erasures = Table(
    "erasures",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("vehicle", BigInteger, nullable=False),
)

# The highest `seq` that a table had when rows were last removed from it.
heads = Table("heads", metadata, Column("log", Text, primary_key=True), Column("seq", BigInteger, nullable=False))

# Events with a `seq` over `after`, and up to `through`, may be gone.
gaps = Table(
    "gaps",
    metadata,
    Column("after", BigInteger, primary_key=True, autoincrement=False),
    Column("through", BigInteger, nullable=False),
)

# Times of a run from which vehicles are gone, so that they cannot be recounted. Retention's have `since` 0.
losses = Table(
    "losses",
    metadata,
    Column("epoch", BigInteger, primary_key=True),
    Column("since", Double, primary_key=True),
    Column("until", Double, nullable=False),
)

preferences = Table(
    "preferences", metadata, Column("name", Text, primary_key=True), Column("body", Text, nullable=False)
)
