"""Workers of which one is active, while the others stand by."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from dave.bus.bus import Bus, BusError
from dave.bus.leases import RENEW_SECONDS, LeaseLostError, Office
from dave.store.database import StoreError
from dave.workers.outage import Outage
from dave.workers.process import Stop, pulse
from dave.workers.reporter import Reporter

log = logging.getLogger(__name__)


def hold_office(bus: Bus, worker: str, stop: Stop, term: Callable[[Office, Reporter], None]) -> None:
    """Run `term` whenever this worker is the active one. Each must begin afresh, as another may have come between."""
    office, reporter, outage = bus.office(worker), Reporter(bus, worker), Outage(worker, BusError, StoreError)
    standing_by = False
    while not stop:
        pulse()
        with outage:
            if office.seek():
                if standing_by:
                    log.info("this %s takes over", worker)
                standing_by = False
                try:
                    term(office, reporter)
                except LeaseLostError:
                    log.warning("this %s has lost its lease", worker)
                finally:
                    with suppress(BusError):  # The trouble may be this machine's alone, so let a standby try.
                        office.resign()
            else:
                if not standing_by:
                    log.info("another %s is at work, and this one stands by", worker)
                standing_by = True
                reporter.beat()
        if not stop:
            time.sleep(RENEW_SECONDS)
