"""What can go wrong with the database."""

from dave_models.errors import DaveError

BUSY_SECONDS = 30
"""How long a writer waits for its turn."""


class StoreError(DaveError):
    """The database is not working. The same request may succeed later."""


class BadValueError(DaveError):
    """The database can hold no such value, say an integer of 65 bits. The same request will never succeed."""
