"""The database's size over the last week."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "disk_samples",
        sa.Column("time", sa.Double, primary_key=True),
        sa.Column("used_bytes", sa.BigInteger, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
