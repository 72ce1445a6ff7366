"""The notifier: keeps a courier running for each webhook, wakes them when the log grows, and saves their progress."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from dave.bus.bus import Bus
from dave.bus.leases import RENEW_SECONDS, Office
from dave.store.database import Database, StoreError
from dave.store.history import History
from dave.store.webhooks import StoredWebhook, Webhooks
from dave.workers.delivery.channel import Channel, DeliveryError
from dave.workers.delivery.courier import Courier
from dave.workers.delivery.http import HttpChannel
from dave.workers.delivery.mqtt import MqttChannel
from dave.workers.office import hold_office
from dave.workers.outage import Outage
from dave.workers.process import Stop, pulse
from dave.workers.reporter import Reporter

_POLL_SECONDS = 0.25
"""Also how often progress is saved, and so how much of it a crash makes the receivers hear again."""
_FLUSH_SECONDS = 2


@dataclass(frozen=True)
class _Fenced:
    """A channel that sends nothing once another notifier may have taken over, as when this one wakes from a pause."""

    channel: Channel
    in_office: Callable[[], bool]

    def send(self, events: Sequence[str]) -> Iterator[str]:
        self._check()
        for event in self.channel.send(events):
            yield event
            self._check()

    def _check(self) -> None:
        if not self.in_office():
            raise DeliveryError("the notifier was held up")

    def close(self) -> None:
        self.channel.close()


class Notifier:
    def __init__(self, database: Database, in_office: Callable[[], bool] = lambda: True) -> None:
        self._in_office = in_office
        self._webhooks, self._history = Webhooks(database), History(database)
        self._couriers: dict[int, Courier] = {}
        self._saved: dict[int, StoredWebhook] = {}
        self._head = 0

    @property
    def busy(self) -> bool:
        return bool(self._couriers)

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
                self._couriers[revision] = Courier(stored, _Fenced(channel, self._in_office), self._history)
                self._couriers[revision].start()

    def _save(self) -> None:
        now = {revision: courier.stored for revision, courier in self._couriers.items()}
        news = {revision: stored for revision, stored in now.items() if stored != self._saved[revision]}
        if news and self._in_office():
            self._webhooks.record(news.values())
            self._saved |= news

    def close(self) -> None:
        """Receivers that work get a moment for the last events. The rest wait for the next start."""
        deadline = time.monotonic() + _FLUSH_SECONDS
        try:
            self.wake()
            for courier in self._couriers.values():
                while (progress := courier.stored.progress).cursor < self._head and time.monotonic() < deadline:
                    if progress.last_error or not self._in_office():
                        break
                    time.sleep(0.01)
        finally:
            for courier in self._couriers.values():
                courier.dismiss()
        for courier in self._couriers.values():
            courier.join(max(0.02, deadline - time.monotonic()))
        self._save()


def _serve_term(bus: Bus, database: Database, stop: Stop, office: Office, reporter: Reporter) -> None:
    notifier, outage = Notifier(database, lambda: office.certain), Outage("notifier", StoreError)
    tended_at = float("-inf")
    try:
        for _ in bus.announcements(every_seconds=_POLL_SECONDS):
            if stop:
                return
            pulse()
            if due := time.monotonic() - tended_at >= (_POLL_SECONDS if notifier.busy else RENEW_SECONDS):
                tended_at = time.monotonic()
                office.confirm()
            with outage:  # Such as a full disk. Beginning again would repeat what could not be saved.
                notifier.wake()
                if due:
                    notifier.tend()
                    reporter.beat()
    finally:
        notifier.close()


def run(bus: Bus, database: Database, stop: Stop) -> None:
    hold_office(bus, "notifier", stop, partial(_serve_term, bus, database, stop))
