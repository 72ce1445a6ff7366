"""Bearer tokens: `admin` may do anything, and `viewer` may change nothing."""

import fcntl
import secrets
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import HTTPConnection

from dave.api.gate import Holder
from dave.api.service import Served, Service
from dave.schema.settings import Role, Settings

_DOCUMENTED = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _generate(settings: Settings, role: Role) -> str:
    settings.token_file(role).touch(0o600)
    with settings.token_file(role).open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Several API processes may be starting.
        if not (token := file.read().strip()):
            file.write(token := secrets.token_hex(24))
        return token


def ensure_tokens(settings: Settings) -> dict[Role, str]:
    """The two built-in tokens. Those that are neither set nor on file are generated."""
    roles: tuple[Role, ...] = ("admin", "viewer")
    return {role: settings.token(role) or _generate(settings, role) for role in roles}


async def _holder_of(service: Service, token: str) -> Holder:
    if found := await service.gate.holder(token):
        return found
    detail = "wrong token" if token else "send a token, as the header 'Authorization: Bearer TOKEN'"
    raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def holder(service: Served, bearer: _DOCUMENTED) -> Holder:
    return await _holder_of(service, bearer.credentials if bearer else "")


async def viewer(asker: Annotated[Holder, Depends(holder)]) -> Role:
    return asker.role


async def admin(role: Annotated[Role, Depends(viewer)]) -> None:
    if role != "admin":
        raise HTTPException(403, "this needs an admin token")


ADMIN_ONLY = [Depends(admin)]


async def socket_holder(service: Served, connection: HTTPConnection) -> Holder:
    """Browsers cannot set a WebSocket's headers, so here the token may be in the query."""
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return await _holder_of(service, token if scheme.lower() == "bearer" else connection.query_params.get("token", ""))
