"""The notifier: keeps a courier running for each webhook, wakes them when the log grows, and saves their progress."""

import logging
import time

from dave.bus.bus import Bus
from dave.store.database import Database, StoreError
from dave.store.history import History
from dave.store.webhooks import StoredWebhook, Webhooks
from dave.workers.delivery.courier import Courier
from dave.workers.delivery.http import HttpChannel
from dave.workers.delivery.mqtt import MqttChannel
from dave.workers.process import Stop
from dave.workers.reporter import Reporter

_POLL_SECONDS = 0.25
"""Also how often progress is saved, and so how much of it a crash makes the receivers hear again."""
_FLUSH_SECONDS = 2

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self, database: Database) -> None:
        self._webhooks, self._history = Webhooks(database), History(database)
        self._couriers: dict[int, Courier] = {}
        self._saved: dict[int, StoredWebhook] = {}
        self._head = 0

    def wake(self) -> None:
        """Most of the recorder's announcements bring no event, and one look at the log serves all couriers."""
        if self._couriers and (head := self._history.head()) != self._head:
            self._head = head
            for courier in self._couriers.values():
                courier.wake()

    def tend(self) -> None:
        self._save()
        if self._webhooks.revisions() != self._saved.keys():
            self._saved = {stored.revision: stored for stored in self._webhooks.all()}
        for revision in self._couriers.keys() - self._saved.keys():
            self._couriers.pop(revision).dismiss()
        for revision, stored in self._saved.items():
            if stored.webhook.enabled and revision not in self._couriers:
                channel = (MqttChannel if stored.webhook.is_mqtt else HttpChannel)(stored.webhook)
                self._couriers[revision] = Courier(stored, channel, self._history)
                self._couriers[revision].start()

    def _save(self) -> None:
        now = {revision: courier.stored for revision, courier in self._couriers.items()}
        if news := {revision: stored for revision, stored in now.items() if stored != self._saved[revision]}:
            self._webhooks.record(news.values())
            self._saved |= news

    def close(self) -> None:
        """Receivers that work get a moment for the last events. The rest wait for the next start."""
        self.wake()
        deadline = time.monotonic() + _FLUSH_SECONDS
        for courier in self._couriers.values():
            while (progress := courier.stored.progress).cursor < self._head and time.monotonic() < deadline:
                if progress.last_error:
                    break
                time.sleep(0.01)
            courier.dismiss()
        for courier in self._couriers.values():
            courier.join(max(0.02, deadline - time.monotonic()))
        self._save()


def run(bus: Bus, database: Database, stop: Stop) -> None:
    reporter, notifier = Reporter(bus, "notifier"), Notifier(database)
    tended_at, troubled = float("-inf"), False
    try:
        for _ in bus.announcements(every_seconds=_POLL_SECONDS):
            if stop:
                return
            try:
                notifier.wake()
                if time.monotonic() - tended_at >= _POLL_SECONDS:
                    tended_at = time.monotonic()
                    notifier.tend()
                    reporter.beat()
                    troubled = False
            except StoreError as error:  # Such as a full disk. Starting again would repeat what could not be saved.
                if not troubled:
                    log.error("cannot save the webhooks' progress, and will keep trying: %s", error)
                troubled = True
    finally:
        notifier.close()
