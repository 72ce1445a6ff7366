"""`dave webhooks`."""

import json
from typing import Annotated, Any

import typer

from dave.cli.options import ConfigOption, DataDirOption
from dave.cli.remote import Id, Remote, ServerOption, listing_group, pairs, password_for
from dave.client.remote import path_of
from dave_models.errors import DaveError

app = listing_group(
    "/v1/webhooks",
    ("id", "state", "behind", "delivered", "skipped", "url", "last_error"),
    about="List, add, change and remove the webhooks and MQTT brokers of a running service.",
    listing="Every webhook with its state and last error.",
)

Filters = Annotated[
    list[str] | None,
    typer.Option("--filter", metavar="NAME=VALUE", help="A filter of `dave events`, as kind=line.crossed. Repeatable."),
]
Headers = Annotated[list[str] | None, typer.Option("--header", metavar="NAME=VALUE", help="HTTP. Repeatable.")]
After = Annotated[int | None, typer.Option(metavar="SEQ", help="Go on after this event; 0 sends the whole log.")]
Username = Annotated[str | None, typer.Option(help="Its password comes from DAVE_WEBHOOK_PASSWORD, or is asked for.")]
Topic = Annotated[str | None, typer.Option(help="MQTT. Default: dave/{camera}/{kind}.")]


def _filter(given: list[str]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for name, equals, value in (pair.partition("=") for pair in given):
        if not equals:
            raise DaveError(f"--filter {name}: expected NAME=VALUE")
        values.setdefault(name, []).append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}


def _fields(filters: Filters, headers: Headers, username: Username, **plain: object) -> dict[str, object]:
    password = password_for(username, "DAVE_WEBHOOK_PASSWORD", "dave webhooks")
    fields = {"filter": filters and _filter(filters), "headers": pairs("--header", headers), **plain}
    fields |= {"username": username, "password": password}
    return {name: value for name, value in fields.items() if value is not None}


def _report(done: str, webhook: dict[str, Any]) -> None:
    print(f"{done} {webhook['id']}. `dave webhooks` shows whether it delivers.")
    if webhook["secret"]:
        print(f"Its signing secret, shown only now: {webhook['secret']}")


@app.command()
def show(
    webhook_id: Id, server: ServerOption = None, data_dir: DataDirOption = None, config: ConfigOption = None
) -> None:
    """One webhook, as JSON."""
    print(json.dumps(Remote(server, data_dir, config).request("GET", path_of("webhooks", webhook_id)), indent=2))


@app.command()
def add(
    webhook_id: Id,
    url: Annotated[str, typer.Argument(metavar="URL", help="http(s) to post to, or mqtt(s) for a broker.")],
    filters: Filters = None,
    after: After = None,
    headers: Headers = None,
    username: Username = None,
    topic: Topic = None,
    server: ServerOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Send events to a URL from now on."""
    fields = _fields(filters, headers, username, id=webhook_id, url=url, after=after, topic=topic)
    _report("Added", Remote(server, data_dir, config).request("POST", "/v1/webhooks", json=fields))


@app.command()
def update(
    webhook_id: Id,
    url: str | None = None,
    filters: Filters = None,
    after: After = None,
    headers: Headers = None,
    username: Username = None,
    topic: Topic = None,
    enabled: Annotated[bool | None, typer.Option("--enable/--disable", help="A disabled one keeps its place.")] = None,
    server: ServerOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Change what is given, and try again at once. Filters and headers replace the old ones."""
    fields = _fields(filters, headers, username, url=url, after=after, topic=topic, enabled=enabled)
    _report("Updated", Remote(server, data_dir, config).request("PATCH", path_of("webhooks", webhook_id), json=fields))


@app.command()
def remove(
    webhook_id: Id, server: ServerOption = None, data_dir: DataDirOption = None, config: ConfigOption = None
) -> None:
    """Delete a webhook."""
    Remote(server, data_dir, config).request("DELETE", path_of("webhooks", webhook_id))
    print(f"Removed {webhook_id}.")
