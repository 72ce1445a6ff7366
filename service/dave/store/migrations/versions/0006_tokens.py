"""Named tokens; and jobs that several workers share, that need no camera, and that leave an output."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("last_used", sa.Double),
    )
    with op.batch_alter_table("jobs", table_kwargs={"sqlite_autoincrement": True}) as jobs:
        jobs.alter_column("camera", nullable=True)
        jobs.alter_column("generation", nullable=True)
        jobs.add_column(sa.Column("worker", sa.Text))
        jobs.add_column(sa.Column("beats", sa.BigInteger))
    op.create_table(
        "job_outputs",
        sa.Column("job", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
