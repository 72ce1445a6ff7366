"""The webhooks, each with its place in the event log. This table is the truth about them: the notifier follows it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import JSON, Column, Connection, Row, Table, Text, delete, func, insert, select, update

from dave.schema.webhook import MAX_WEBHOOKS, Progress, Webhook
from dave.store.database import Database
from dave.store.history import newest_seq
from dave.store.tables import Serial, metadata

webhooks = Table(
    "webhooks",
    metadata,
    # Each change makes a new row, so that late news of the old settings cannot overwrite a cursor that was just moved.
    Column("revision", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("settings", JSON, nullable=False),
    Column("progress", JSON, nullable=False),
    sqlite_autoincrement=True,
)


class WebhookRefusedError(ValueError):
    pass


@dataclass(frozen=True)
class StoredWebhook:
    webhook: Webhook
    revision: int
    progress: Progress


def _as_webhook(row: Row[Any]) -> StoredWebhook:
    webhook = Webhook.model_validate(row.settings | {"id": row.id})
    return StoredWebhook(webhook, row.revision, Progress.model_validate(row.progress))


def _select(connection: Connection, webhook_id: str) -> StoredWebhook | None:
    row = connection.execute(select(webhooks).where(webhooks.c.id == webhook_id)).first()
    return _as_webhook(row) if row else None


def _progress(new: Webhook, old: StoredWebhook | None, head: int) -> Progress:
    """A change ends any back-off, since it is often the cure."""
    if (new.after or 0) > head:
        raise WebhookRefusedError(f"after: the newest event is {head}; is {new.after} from another data folder?")
    past = old.progress if old else Progress(cursor=0 if new.filter.since else head)
    cursor = past.cursor if new.after is None else new.after
    return past.model_copy(update={"cursor": cursor, "last_error": None, "failing_since": None, "next_attempt": None})


class Webhooks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[StoredWebhook]:
        with self._database.read() as connection:
            return sorted(map(_as_webhook, connection.execute(select(webhooks))), key=lambda stored: stored.webhook.id)

    def revisions(self) -> set[int]:
        """Enough to tell whether anything has changed."""
        with self._database.read() as connection:
            return set(connection.scalars(select(webhooks.c.revision)))

    def get(self, webhook_id: str) -> StoredWebhook | None:
        with self._database.read() as connection:
            return _select(connection, webhook_id)

    def save(self, webhook_id: str, change: Callable[[Webhook | None], Webhook]) -> StoredWebhook:
        """Store what `change` makes of the webhook as it is, atomically. If `change` raises, nothing is stored."""
        with self._database.write() as connection:
            old = _select(connection, webhook_id)
            new = change(old.webhook if old else None)
            if not old and connection.execute(select(func.count()).select_from(webhooks)).scalar_one() >= MAX_WEBHOOKS:
                raise WebhookRefusedError(f"there can be {MAX_WEBHOOKS} webhooks at most")
            progress = _progress(new, old, newest_seq(connection)).model_dump(mode="json")
            connection.execute(delete(webhooks).where(webhooks.c.id == webhook_id))
            statement = insert(webhooks).values(id=webhook_id, settings=new.revealed(), progress=progress)
            return _as_webhook(connection.execute(statement.returning(webhooks)).one())

    def record(self, news: Iterable[StoredWebhook]) -> None:
        """The notifier's news: progress, and that a receiver has asked for no more."""
        with self._database.write() as connection:
            for stored in news:
                values = {"settings": stored.webhook.revealed(), "progress": stored.progress.model_dump(mode="json")}
                connection.execute(update(webhooks).where(webhooks.c.revision == stored.revision), values)

    def delete(self, webhook_id: str) -> bool:
        with self._database.write() as connection:
            return bool(connection.execute(delete(webhooks).where(webhooks.c.id == webhook_id)).rowcount)
