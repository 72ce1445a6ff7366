"""Settings that are changed while the service runs, each stored whole under its model's name."""

from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import select

from dave.store.database import Database
from dave.store.rows import put
from dave.store.tables import preferences

Model = TypeVar("Model", bound=BaseModel)


def load_preference(database: Database, default: Model) -> Model:
    with database.read() as connection:
        body = connection.scalar(select(preferences.c.body).where(preferences.c.name == type(default).__name__))
    return default.model_validate_json(body) if body else default


def save_preference(database: Database, value: BaseModel) -> None:
    with database.write() as connection:
        put(connection, preferences, [{"name": type(value).__name__, "body": value.model_dump_json()}])
