"""Bearer tokens: `admin` may do anything, and `viewer` may change nothing."""

import secrets
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import HTTPConnection

from dave.api.service import Served, Service
from dave.schema.settings import Role, Settings

_DOCUMENTED = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def ensure_tokens(settings: Settings) -> dict[Role, str]:
    """Generate those that are neither set nor on file."""
    tokens: dict[Role, str] = {}
    for role in ("admin", "viewer"):
        if not (token := settings.token(role)):
            settings.token_file(role).touch(0o600)
            settings.token_file(role).write_text(token := secrets.token_hex(24))
        tokens[role] = token
    return tokens


def _role(service: Service, given: str) -> Role:
    for role, token in service.tokens.items():
        if secrets.compare_digest(given.encode(), token.encode()):
            return role
    detail = "wrong token" if given else "send a token, as the header 'Authorization: Bearer TOKEN'"
    raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def viewer(service: Served, bearer: _DOCUMENTED) -> Role:
    return _role(service, bearer.credentials if bearer else "")


async def admin(role: Annotated[Role, Depends(viewer)]) -> None:
    if role != "admin":
        raise HTTPException(403, "this needs the admin token")


async def socket_viewer(service: Served, connection: HTTPConnection) -> None:
    """Browsers cannot set a WebSocket's headers, so here the token may be in the query."""
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    _role(service, token if scheme.lower() == "bearer" else connection.query_params.get("token", ""))
