"""`dave events`."""

import json
import time
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from dave.cli.options import ConfigOption, DataDirOption
from dave.cli.remote import Remote, ServerOption
from dave.cli.terminal import notice
from dave_models.errors import DaveError

Values = Annotated[list[str] | None, typer.Option(help="Repeatable, or with commas.")]
Moment = Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601; UTC unless it names a zone.")]

_PAGE = 1000


def events(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Print new events as they come.")] = False,
    camera: Values = None,
    kind: Values = None,
    color: Values = None,
    vehicle_type: Annotated[list[str] | None, typer.Option("--type", help="Repeatable, or with commas.")] = None,
    category: Values = None,
    pose: Values = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A camera's label.")] = None,
    since: Moment = None,
    until: Moment = None,
    after: Annotated[int | None, typer.Option(help="Start after this seq.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    server: ServerOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Print a running service's events as JSON lines, oldest first."""
    remote = Remote(server, data_dir, config)
    filters = {"camera": camera, "kind": kind, "color": color, "type": vehicle_type, "category": category}
    given = {**filters, "pose": pose, "label": label, "since": since, "until": until, "after": after}
    wanted = {name: value for name, value in given.items() if value is not None}
    for event in islice(
        _followed(remote, wanted) if follow else _stored(remote, wanted, min(limit or _PAGE, _PAGE)), limit
    ):
        print(json.dumps(event, separators=(",", ":")), flush=follow)


def _stored(remote: Remote, wanted: dict[str, Any], page_size: int) -> Iterator[Any]:
    while True:
        page = remote.request("GET", "/v1/events", params={**wanted, "limit": page_size})
        yield from page["items"]
        if page["next"] is None:
            return
        wanted["after"] = page["next"]


def _followed(remote: Remote, wanted: dict[str, Any]) -> Iterator[Any]:
    """Resumes after a lost connection, so that no event is missed or repeated."""
    from websockets.exceptions import InvalidStatus, WebSocketException
    from websockets.sync.client import connect

    newest = remote.request("GET", "/v1/events", params={"order": "newest", "limit": 1})["items"]
    wanted.setdefault("after", newest[0]["seq"] if newest and "since" not in wanted else 0)
    lost = False
    while True:
        url = f"ws{remote.url.removeprefix('http')}/v1/events?{urlencode(wanted, doseq=True)}"
        try:
            with connect(
                url, additional_headers=remote.headers, proxy=None if remote.direct else True, close_timeout=0.2
            ) as socket:
                lost = False
                for event in map(json.loads, socket):
                    wanted["after"] = event["seq"]
                    yield event
        except (OSError, WebSocketException) as error:
            if isinstance(error, InvalidStatus) and error.response.status_code in (401, 422):
                raise DaveError(json.loads(error.response.body)["detail"]) from None
        if not lost:
            notice(f"Lost {remote.url}; trying again.")
        lost = True
        time.sleep(1)
