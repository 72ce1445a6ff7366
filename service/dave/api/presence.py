"""What this API process tells the others: that it runs, its clients, and the requests that it has answered."""

import asyncio
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dave.api.service import Service
from dave.schema import metrics
from dave.schema.report import Report


def post_report(service: Service) -> None:
    clients = {"events": service.subscribers.events, "live": service.subscribers.live}
    service.bus.post("api", Report(time=time.time(), clients=clients))


class Presence:
    """Middleware, which posts once a second for as long as the application lives."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._meter = app, service, metrics.Meter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        serve = {"lifespan": self._live, "http": self._measure}.get(scope["type"], self._app)
        await serve(scope, receive, send)

    async def _live(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sign_off_first(message: Message) -> None:
            if message["type"] == "lifespan.shutdown.complete":
                posting.cancel()
                self._service.bus.sign_off()
            await send(message)

        posting = asyncio.create_task(self._post_for_ever())
        await self._app(scope, receive, sign_off_first)

    async def _post_for_ever(self) -> None:
        while True:
            taken = self._meter.take()  # Here, as the thread must not share a meter with the requests.
            await asyncio.to_thread(self._post, taken)
            self._meter.add(taken)
            await asyncio.sleep(1)

    def _post(self, meter: metrics.Meter) -> None:
        self._service.bus.count(meter)
        post_report(self._service)

    async def _measure(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status, seconds = time.perf_counter(), 500, None

        async def note(message: Message) -> None:
            nonlocal status, seconds
            if message["type"] == "http.response.start":
                status, seconds = message["status"], time.perf_counter() - began
            await send(message)

        try:
            await self._app(scope, receive, note)
        finally:
            # The route's template, and never the path: a client must not be able to make up series.
            route = getattr(scope.get("route"), "path", None) or "other"
            self._meter.count(metrics.REQUESTS, f"{status // 100}xx")
            self._meter.observe(metrics.REQUEST_SECONDS, seconds or time.perf_counter() - began, route)
