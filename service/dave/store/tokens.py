"""Named tokens. Only their digests are stored, so a copy of the database lets nobody in."""

import hashlib
import secrets
import time

from sqlalchemy import Column, Double, Table, Text, delete, func, insert, select, update

from dave.schema.token import NewToken, TokenView
from dave.store.database import Database
from dave.store.tables import metadata
from dave_models.errors import DaveError

MAX_TOKENS = 1000

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("last_used", Double),
)


class TokenRefusedError(DaveError):
    pass


def digest_of(token: str) -> str:
    """A fast hash will do, as a token is 192 random bits and no word of a person's."""
    return hashlib.sha256(token.encode()).hexdigest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, new: NewToken) -> TokenView:
        token = f"dave_{secrets.token_hex(24)}"
        statement = insert(tokens).values(**new.model_dump(), digest=digest_of(token), created=time.time())
        with self._database.write() as connection:
            if connection.scalar(select(tokens.c.name).where(tokens.c.name == new.name)):
                raise TokenRefusedError(f"there already is a token {new.name!r}")
            if connection.execute(select(func.count()).select_from(tokens)).scalar_one() >= MAX_TOKENS:
                raise TokenRefusedError(f"there can be {MAX_TOKENS} tokens at most")
            return TokenView(**connection.execute(statement.returning(tokens)).mappings().one(), token=token)

    def all(self) -> list[TokenView]:
        with self._database.read() as connection:
            return [TokenView(**row) for row in connection.execute(select(tokens).order_by(tokens.c.name)).mappings()]

    def find(self, digest: str) -> TokenView | None:
        with self._database.read() as connection:
            row = connection.execute(select(tokens).where(tokens.c.digest == digest)).mappings().first()
        return TokenView(**row) if row else None

    def revoked(self, digests: set[str]) -> set[str]:
        with self._database.read() as connection:
            return digests - set(connection.scalars(select(tokens.c.digest).where(tokens.c.digest.in_(digests))))

    def note_use(self, digests: set[str]) -> None:
        with self._database.write() as connection:
            connection.execute(update(tokens).where(tokens.c.digest.in_(digests)).values(last_used=time.time()))

    def revoke(self, name: str) -> bool:
        with self._database.write() as connection:
            return bool(connection.execute(delete(tokens).where(tokens.c.name == name)).rowcount)
