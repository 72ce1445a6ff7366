"""One POST for each event, signed as standardwebhooks.com lays down."""

import base64
import hashlib
import hmac
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from itertools import islice
from urllib.parse import urlsplit

import httpx

from dave.schema.webhook import Webhook
from dave.workers.delivery.channel import (
    BLAMES_THE_EVENT,
    MAY_BLAME_THE_EVENT,
    TIMEOUT_SECONDS,
    DeliveryError,
    check_address,
    tls,
)

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PATIENCE = dict.fromkeys((400, 409, 413, 422), BLAMES_THE_EVENT) | dict.fromkeys((403, 404, 500), MAY_BLAME_THE_EVENT)
_REPLY_CHUNKS = 4
"""A reply is read only so that its connection can be used again. A longer one is not worth that."""


def signed_headers(key: bytes, body: bytes, now: float) -> dict[str, str]:
    # Not the event's id: that has dots, which the standard forbids, and two data folders can hold the same one.
    message_id, timestamp = f"msg_{hashlib.sha256(body).hexdigest()[:32]}", str(int(now))
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": f"v1,{signature}"}


def retry_after_seconds(header: str, now: float) -> float:
    with suppress(ValueError, OverflowError):
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - now
    return 0


def _refusal(reply: httpx.Response) -> DeliveryError:
    status = f"it answered {reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}".strip()
    if reply.status_code == httpx.codes.GONE:
        return DeliveryError(f"{status}, which asks for no more events", final=True)
    if reply.is_redirect:
        return DeliveryError(f"{status}; redirects are not followed, so set the final URL")
    wait_seconds = retry_after_seconds(reply.headers.get("retry-after", ""), time.time())
    return DeliveryError(
        status, wait_seconds=wait_seconds, patience=0 if wait_seconds else _PATIENCE.get(reply.status_code, 0)
    )


class HttpChannel:
    def __init__(self, webhook: Webhook) -> None:
        self._webhook = webhook
        self._client: httpx.Client | None = None

    def _connect(self) -> httpx.Client:
        check_address(self._webhook.url)
        headers = httpx.Headers({"User-Agent": f"DAVE/{version('dave-vision')}", "Content-Type": "application/json"})
        headers.update({name: value.get_secret_value() for name, value in self._webhook.headers.items()})
        proxied = urlsplit(self._webhook.url).hostname not in _LOOPBACK
        return httpx.Client(
            headers=headers, auth=self._webhook.login, timeout=TIMEOUT_SECONDS, verify=tls(), trust_env=proxied
        )

    def send(self, events: Sequence[str]) -> Iterator[str]:
        for event in events:
            headers = signed_headers(self._webhook.signing_key, body := event.encode(), time.time())
            self._client = self._client or self._connect()
            with self._client.stream("POST", self._webhook.url, content=body, headers=headers) as reply:
                if not reply.is_success:
                    raise _refusal(reply)
                with suppress(httpx.HTTPError):
                    list(islice(reply.iter_raw(), _REPLY_CHUNKS))
            yield event

    def close(self) -> None:
        if self._client:
            self._client.close()
        self._client = None
