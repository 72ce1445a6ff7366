"""What a follower of the event log is sent next, be it a WebSocket or a webhook."""

from dave.schema.filters import EventFilter
from dave.schema.gap import Gap
from dave.store.history import History, JsonPage


def next_messages(history: History, wanted: EventFilter, cursor: int) -> tuple[JsonPage, int]:
    """As `History.follow`, but where events are gone the page holds only a gap, and the cursor moves past it."""
    page, searched_to = history.follow(wanted, cursor)
    if page.floor <= cursor:
        return page, searched_to
    has_no_place = not cursor and wanted.since  # It starts from a time, and has not asked for the log's beginning.
    messages = [] if has_no_place else [Gap(after=cursor, seq=page.floor).model_dump_json()]
    return JsonPage(messages, page.floor, page.floor), page.floor
