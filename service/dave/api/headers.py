"""What every reply tells a browser: what the page may load, and what may be cached."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECURITY = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; font-src 'self' data:; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def _caching(path: str, status: int, headers: MutableHeaders) -> str:
    if status >= 400 or "etag" not in headers:
        return "no-store"
    # The names of the page's assets hold a hash of their content. Other files are asked about each time.
    return "public, max-age=31536000, immutable" if path.startswith("/assets/") else "no-cache"


class ReplyHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def amend(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SECURITY)
                headers.setdefault("Cache-Control", _caching(scope["path"], message["status"], headers))
            await send(message)

        await self._app(scope, receive, amend if scope["type"] == "http" else send)
