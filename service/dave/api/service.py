"""What the routes work with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from dave.api.bell import Bell
from dave.bus.bus import Bus
from dave.pipeline.models import Models
from dave.schema.settings import Role, Settings
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.store.history import History
from dave.store.runs import Runs


@dataclass(frozen=True)
class Service:
    settings: Settings
    tokens: dict[Role, str]
    redis_url: str
    bus: Bus
    database: Database
    cameras: Cameras
    runs: Runs
    history: History
    models: Models
    bell: Bell


async def _service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


Served = Annotated[Service, Depends(_service_of)]
