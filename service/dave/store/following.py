"""What a follower of the event log is sent next, be it a WebSocket or a webhook."""

from dave.schema.filters import EventFilter
from dave.schema.gap import Gap
from dave.store.history import History, JsonPage


class Follower:
    def __init__(self, history: History, wanted: EventFilter) -> None:
        self._history, self._wanted = history, wanted
        self._first_floor = 0
        """One that starts from a time has no place in the log to lose. It gets all that is left below this `seq`."""

    def next_messages(self, cursor: int) -> tuple[JsonPage, int]:
        """As `History.follow`, but where events are gone the page holds only a gap, and the cursor moves past it."""
        page, searched_to = self._history.follow(self._wanted, cursor)
        if not cursor and self._wanted.since:
            self._first_floor = page.floor
        if page.floor <= max(cursor, self._first_floor):
            return page, searched_to
        return JsonPage([Gap(after=cursor, seq=page.floor).model_dump_json()], page.floor, page.floor), page.floor
