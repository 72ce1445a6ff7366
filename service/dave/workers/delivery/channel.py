"""What the ways to a receiver have in common."""

import ssl
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Protocol

from dave.schema.address import refuse_link_local

TIMEOUT_SECONDS = 15
"""Standard Webhooks recommends 15 to 30."""
BLAMES_THE_EVENT, MAY_BLAME_THE_EVENT = 3, 10
"""Patience: a few seconds of attempts, and about ten minutes."""


class DeliveryError(Exception):
    """Its text is shown in the API and the log, so it holds neither the URL nor anything that the receiver wrote."""

    def __init__(self, cause: str, *, wait_seconds: float = 0, final: bool = False, patience: int = 0) -> None:
        super().__init__(cause)
        self.wait_seconds, self.final, self.patience = wait_seconds, final, patience
        """With `patience`, the event itself may be the cause, and after so many refusals later ones are tried."""


class Channel(Protocol):
    def send(self, events: Sequence[str]) -> Iterator[str]:
        """Yields each event, in order, once the receiver has taken it. With none, it only minds its connection.

        A refusal is a `DeliveryError`. Any other failure is left as its library raised it.
        """

    def close(self) -> None:
        """The next `send` connects again."""


@cache
def tls() -> ssl.SSLContext:
    """Trusts the system's authorities, or those in SSL_CERT_FILE."""
    return ssl.create_default_context()


def check_address(url: str) -> None:
    """At each connection, as what a name stands for can change."""
    try:
        refuse_link_local(url, resolve=True)
    except ValueError as error:
        raise DeliveryError(str(error)) from None


def unreachable(error: BaseException) -> DeliveryError:
    """The operating system's word on a failed connection, from under whatever a library wrapped it in."""
    while not isinstance(error, OSError) and (cause := error.__cause__ or error.__context__):
        error = cause
    if isinstance(error, TimeoutError):
        return DeliveryError(f"no answer within {TIMEOUT_SECONDS} s")
    if isinstance(error, ssl.SSLCertVerificationError):
        return DeliveryError(f"its certificate is not trusted: {error.verify_message}")
    if isinstance(error, ssl.SSLError):
        return DeliveryError(f"TLS failed ({error.reason}); check the scheme and the port")
    if isinstance(error, OSError):
        return DeliveryError(f"the connection failed: {error.strerror or type(error).__name__}")
    return DeliveryError(f"it hung up, or speaks another protocol ({type(error).__name__}); check the scheme and port")
