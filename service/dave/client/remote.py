"""The service's HTTP and WebSocket API, as plain JSON. It imports lazily, as the command line starts with it."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from dave_models.errors import DaveError

if TYPE_CHECKING:
    import httpx

    from dave.schema.counts import Counts

PAGE = 1000
_RETRY_SECONDS = 1
_RECOUNT_SECONDS = 600

log = logging.getLogger(__name__)


def camera_path(camera_id: str) -> str:
    return f"/v1/cameras/{quote(camera_id, safe='')}"


class ApiError(DaveError):
    """The service refused. `status` is that of its reply."""

    def __init__(self, detail: str, status: int) -> None:
        super().__init__(detail)
        self.status = status


class UnreachableError(DaveError):
    """No answer came, so a change may or may not have been made."""


class Remote:
    """What is not given is found as `dave serve` left it in the data folder."""

    def __init__(
        self, server: str | None, data_dir: Path | None = None, config: Path | None = None, *, token: str | None = None
    ) -> None:
        import httpx

        from dave.schema.settings import Settings

        settings = Settings.load(config, data_dir=data_dir, api_token=token)
        local = settings.address_file.read_text() if not server and settings.address_file.exists() else ""
        self.url = (server or local or f"http://{settings.host}:{settings.port}").rstrip("/")
        self.url = self.url if "://" in self.url else f"http://{self.url}"
        if not (token := settings.token("admin") or settings.token("viewer")):
            raise DaveError(f"no token in {settings.data_dir}; pass the service's --data-dir, or set DAVE_API_TOKEN")
        self._headers = {"Authorization": f"Bearer {token}"}
        self._direct = not server
        """A service on this machine is not to be reached through the environment's proxy."""
        self._client = httpx.Client(
            headers=self._headers, timeout=30, trust_env=not self._direct, verify=self.url.startswith("https")
        )

    def close(self) -> None:
        self._client.close()

    def _refusal(self, status: int, content_type: str | None, body: bytes | bytearray) -> ApiError:
        detail = json.loads(body).get("detail") if content_type == "application/json" else None
        return ApiError(detail or f"{self.url} answered {status}", status)

    def send(self, method: str, path: str, **options: Any) -> "httpx.Response":
        """A successful reply. `options` are httpx's."""
        import httpx

        try:
            reply = self._client.request(method, self.url + path, **options)
        except UnicodeEncodeError:
            raise DaveError("an argument or the password is not valid UTF-8") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UnreachableError(f"no answer from {self.url} ({error}); is `dave serve` running?") from None
        if not reply.is_success:
            raise self._refusal(reply.status_code, reply.headers.get("content-type"), reply.content)
        return reply

    def request(self, method: str, path: str, **options: Any) -> Any:
        """The JSON of a successful reply, or None for an empty one."""
        reply = self.send(method, path, **options)
        if reply.content and reply.headers.get("content-type") != "application/json":
            raise DaveError(f"what answers at {self.url} is not DAVE")
        return reply.json() if reply.content else None

    def items(self, path: str, wanted: Mapping[str, Any], page_size: int = PAGE) -> Iterator[Any]:
        """A list, page after page."""
        query = {**wanted, "limit": page_size}
        while True:
            page = self.request("GET", path, params=query)
            yield from page["items"]
            if page["next"] is None:
                return
            query["after"] = page["next"]

    def counts(self, wanted: Mapping[str, Any], rules: Mapping[str, Any] | None = None) -> "Counts":
        """With `rules`, a recount."""
        method = "GET" if rules is None else "POST"
        report: Counts = self.request(method, "/v1/counts", params=wanted, json=rules, timeout=_RECOUNT_SECONDS)
        return report

    def follow(self, wanted: Mapping[str, Any], on_lost: Callable[[str], None] = log.warning) -> Iterator[Any]:
        """Events without end, none missed or repeated. Without `after` or `since`, from the moment of this call."""
        newest = self.request("GET", "/v1/events", params={"order": "newest", "limit": 1})["items"]
        start = newest[0]["seq"] if newest and "since" not in wanted else 0
        return self._resuming({"after": start, **wanted}, on_lost)

    def _resuming(self, wanted: dict[str, Any], on_lost: Callable[[str], None]) -> Iterator[Any]:
        from websockets.exceptions import InvalidStatus, WebSocketException
        from websockets.sync.client import connect

        lost = False
        while True:
            url = f"ws{self.url.removeprefix('http')}/v1/events?{urlencode(wanted, doseq=True)}"
            try:
                with connect(
                    url, additional_headers=self._headers, proxy=None if self._direct else True, close_timeout=0.2
                ) as socket:
                    lost = False
                    for event in map(json.loads, socket):
                        wanted["after"] = event["seq"]
                        yield event
            except (OSError, WebSocketException) as error:
                if isinstance(error, InvalidStatus) and (reply := error.response).status_code in (401, 422):
                    raise self._refusal(reply.status_code, reply.headers.get("content-type"), reply.body) from None
            if not lost:
                on_lost(f"Lost {self.url}; trying again.")
            lost = True
            time.sleep(_RETRY_SECONDS)
