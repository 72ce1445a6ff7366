"""Jobs, and cameras' adapted weights with the frames that they learnt from."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("camera", sa.Text, nullable=False),
        sa.Column("generation", sa.BigInteger, nullable=False),
        sa.Column("order", sa.JSON, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("stage", sa.Text),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("result", sa.JSON),
        sa.Column("error", sa.Text),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("started", sa.Double),
        sa.Column("ended", sa.Double),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "adaptations",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("camera", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("base", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("result", sa.JSON, nullable=False),
        sa.Column("weights", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "shots",
        sa.Column("camera", sa.Text, primary_key=True),
        sa.Column("time", sa.Double, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("facts", sa.JSON, nullable=False),
        sa.Column("thumbnail", sa.LargeBinary, nullable=False),
        sa.Column("jpegs", sa.LargeBinary, nullable=False),
    )
    op.create_index("jobs_by_state", "jobs", ["state"])
    op.create_index("adaptations_by_camera", "adaptations", ["camera"])
