"""A camera's URL or file path, and keeping its password out of sight."""

import re
from urllib.parse import quote, unquote, urlsplit

STREAM_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "http", "https")
DEMO_SCHEME = "demo"

_SCHEME = re.compile(r"([A-Za-z][\w+.-]*)://")
# Up to the last @, since people type passwords raw and passwords hold @ and /.
_LOGIN = re.compile(r"(?P<scheme>[^:]*:/{0,2})(?P<user>[^:/]*):(?P<password>.*)@", re.DOTALL)
_PORT_THEN_PATH = re.compile(r"\d{1,5}/")
# Several makes take the login in the query or the path.
_SECRET_FIELD = re.compile(r"((?:pass\w*|pwd|pas|token|secret|key|auth|sig\w*)=)[^&]*", re.IGNORECASE)


def scheme_of(address: str) -> str:
    """Empty for a file path."""
    return match[1].lower() if (match := _SCHEME.match(address)) else ""


def masked(address: str) -> str:
    """Safe to show, even when it is malformed."""
    return _SECRET_FIELD.sub(r"\1***", re.sub(r"^(.*?://[^:]*:|[^:]*:(?!//)).*@", r"\1***@", address, flags=re.DOTALL))


def with_login(address: str, username: str | None = None, password: str | None = None) -> str:
    """The URL with its login percent-encoded. A `username` or `password` replaces the one in the URL."""
    if not (scheme := scheme_of(address)):
        return address
    rest, user, secret = address[len(scheme) + 3 :], "", ""
    if (login := _LOGIN.match(address)) and not _PORT_THEN_PATH.match(login["password"]):
        rest, user, secret = address[login.end() :], unquote(login["user"]), unquote(login["password"])
    elif "@" in rest.partition("/")[0]:
        name, _, rest = rest.partition("@")
        user = unquote(name)
    user, secret = username or user, password or secret
    return (
        f"{scheme}://{quote(user, safe='')}:{quote(secret, safe='')}@{rest}" if user or secret else f"{scheme}://{rest}"
    )


def without_login(address: str) -> str:
    """What tells one source from another."""
    return re.sub(r"(?<=://)[^/]*@", "", with_login(address), count=1)


def checked(address: str) -> str:
    if not (address := address.strip()) or not address.isprintable():
        raise ValueError("expected a camera's URL or a file's path, in printable characters")
    scheme = scheme_of(address)
    if scheme not in ("", DEMO_SCHEME, *STREAM_SCHEMES):
        raise ValueError(f"unknown scheme {scheme!r}; expected one of {', '.join(STREAM_SCHEMES)}, or a file's path")
    if not scheme and address.lower().startswith(tuple(f"{name}:" for name in STREAM_SCHEMES)):
        raise ValueError("a URL needs :// after its scheme, as in rtsp://192.0.2.10:554/stream")
    try:
        parts = urlsplit(with_login(address) if scheme else "")
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if scheme and not host:
        raise ValueError("the URL's host or port is missing or malformed; expected, say, rtsp://192.0.2.10:554/stream")
    return address
