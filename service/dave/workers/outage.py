"""Going on while Redis or the database is away."""

import logging
import time
from types import TracebackType

_OVER_SECONDS = 10

log = logging.getLogger(__name__)


class Outage:
    """A context, entered again and again, that swallows these errors and logs one line for each run of them."""

    def __init__(self, worker: str, *errors: type[Exception]) -> None:
        self.ongoing = False
        """Whether the last attempt failed."""
        self._worker, self._errors, self._failed_at = worker, errors, float("-inf")

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: TracebackType | None) -> bool:
        was_ongoing, self.ongoing = self.ongoing, isinstance(error, self._errors)
        if self.ongoing:
            if not was_ongoing and time.monotonic() - self._failed_at > _OVER_SECONDS:
                log.error("%s is held up, and will keep trying: %s", self._worker, error)
            self._failed_at = time.monotonic()
        return self.ongoing
