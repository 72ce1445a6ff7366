"""The column type of embeddings."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Dialect, LargeBinary, TypeDecorator, func
from sqlalchemy.types import TypeEngine, UserDefinedType

from dave.schema.vectors import HALF
from dave_models.reid.embeddings import WIDTH

_HEADER_BYTES = 4


class _Pgvector(UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **_: object) -> str:
        return f"HALFVEC({WIDTH})"

    def bind_processor(self, dialect: Dialect) -> Callable[[bytes | None], str | None]:
        return lambda packed: to_json(np.frombuffer(packed, HALF).tolist()).decode() if packed else None

    def column_expression(self, column: ColumnElement[bytes]) -> ColumnElement[bytes]:
        return func.halfvec_send(column, type_=self)

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[bytes | None], bytes | None]:
        return lambda sent: np.frombuffer(sent, np.uint16, offset=_HEADER_BYTES).byteswap().tobytes() if sent else None


class Halfvec(TypeDecorator[bytes]):
    """pgvector's `halfvec` on PostgreSQL, and a blob on SQLite. Python sees the bytes of `schema.vectors` on both."""

    impl, cache_ok = LargeBinary, True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return _Pgvector() if dialect.name == "postgresql" else LargeBinary()
