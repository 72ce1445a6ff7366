"""Registering webhooks, and seeing how they do."""

from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Body, Depends, HTTPException
from pydantic import ValidationError

from dave.api.access import ADMIN_ONLY, viewer
from dave.api.cameras import refuse_link_local
from dave.api.service import Served, Service
from dave.schema import address
from dave.schema.base import explain
from dave.schema.event import Page
from dave.schema.settings import Role
from dave.schema.webhook import Webhook, WebhookView, is_broker, new_secret
from dave.store.webhooks import StoredWebhook, WebhookRefusedError, Webhooks

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])

_READ_ONLY = WebhookView.model_fields.keys() - Webhook.model_fields.keys()
Asker = Annotated[Role, Depends(viewer)]


def _masked(webhook: Webhook, role: Role) -> dict[str, Any]:
    """For many receivers the secret is the path, or a username that comes without a password."""
    (base, query, _), parts = webhook.url.partition("?"), urlsplit(webhook.url)
    hides_path = role != "admin" and (parts.path.strip("/") or query)
    return {
        "url": f"{parts.scheme}://{parts.netloc}/***" if hides_path else f"{base}?***" if query else base,
        "username": webhook.username if role == "admin" and webhook.password else webhook.username and "***",
    }


def _view(stored: StoredWebhook, head: int, role: Role) -> WebhookView:
    webhook, progress = stored.webhook, stored.progress
    return WebhookView(
        **dict(progress),
        **webhook.model_dump(include={"id", "enabled", "skip_refused", "topic", "mqtt_version"}),
        **_masked(webhook, role),
        filter=webhook.filter.model_dump(mode="json", exclude_defaults=True),
        header_names=list(webhook.headers),
        state="disabled" if not webhook.enabled else "failing" if progress.last_error else "ok",
        behind=max(0, head - progress.cursor),
    )


def views(service: Service, role: Role) -> list[WebhookView]:
    found, head = Webhooks(service.database).all(), service.history.head()
    return [_view(stored, head, role) for stored in found]


def _unknown(webhook_id: str) -> HTTPException:
    return HTTPException(404, f"there is no webhook {webhook_id!r}")


def _save(service: Service, webhook_id: str, change: Callable[[Webhook | None], Webhook]) -> WebhookView:
    """No request goes out unsigned. A secret that is made here is in this reply, and in no other."""
    made = new_secret()

    def signed(old: Webhook | None) -> Webhook:
        new = change(old)
        if "***" in new.url:
            raise HTTPException(422, "url: *** stands for a hidden part; type the whole URL")
        if not old or new.url != old.url:
            refuse_link_local(new.url)
        return new if new.secret or new.is_mqtt else new.model_copy(update={"secret": made})

    try:
        stored = Webhooks(service.database).save(webhook_id, signed)
    except WebhookRefusedError as error:
        raise HTTPException(422, str(error)) from None
    shown = made.get_secret_value() if stored.webhook.secret == made else None
    return _view(stored, service.history.head(), "admin").model_copy(update={"secret": shown})


@router.get("")
def list_webhooks(service: Served, role: Asker) -> Page[WebhookView]:
    return Page[WebhookView](items=views(service, role), next=None)


@router.post("", status_code=201, dependencies=ADMIN_ONLY)
def add_webhook(service: Served, webhook: Webhook) -> WebhookView:
    """Whether the receiver takes the events shows in `state` and `last_error`. Keep the `secret` in the reply."""

    def add(old: Webhook | None) -> Webhook:
        if old:
            raise HTTPException(409, f"there already is a webhook {webhook.id!r}")
        return webhook

    return _save(service, webhook.id, add)


@router.get("/{webhook_id}")
def get_webhook(service: Served, role: Asker, webhook_id: str) -> WebhookView:
    if not (stored := Webhooks(service.database).get(webhook_id)):
        raise _unknown(webhook_id)
    return _view(stored, service.history.head(), role)


@router.patch("/{webhook_id}", dependencies=ADMIN_ONLY)
def change_webhook(
    service: Served, webhook_id: str, fields: Annotated[dict[str, Any], Body(examples=[{"enabled": True}])]
) -> WebhookView:
    """Change the fields that are sent, and try again at once. `after` moves the cursor, to skip or to replay."""

    def change(old: Webhook | None) -> Webhook:
        if not old:
            raise _unknown(webhook_id)
        # What a client got from GET can be sent back: its null secret and what is masked change nothing.
        unchanged = {"secret": None, "id": webhook_id, **_masked(old, "admin")}
        given = {name: value for name, value in fields.items() if (name, value) not in list(unchanged.items())}
        if "id" in given:
            raise HTTPException(422, "id: a webhook cannot be renamed")
        kept = old.revealed() | {"id": webhook_id}
        if address.has_login(url := str(given.get("url", old.url))):
            kept |= {"username": None, "password": None}
        if is_broker(url) != old.is_mqtt:
            kept |= {"secret": None, "headers": {}, "topic": None, "mqtt_version": None}
        try:
            new = Webhook.model_validate(kept | {name: given[name] for name in given.keys() - _READ_ONLY})
        except ValidationError as error:
            raise HTTPException(422, explain(error.errors(), Webhook.model_fields)) from None
        credentials = ("password" if old.password else "username", "headers")
        inherited = [name for name in credentials if kept.get(name) and name not in given]
        if inherited and (host := urlsplit(old.url).hostname) != urlsplit(new.url).hostname:
            raise HTTPException(422, f"{' and '.join(inherited)}: given for {host}; for another host send or clear it")
        return new

    return _save(service, webhook_id, change)


@router.delete("/{webhook_id}", status_code=204, dependencies=ADMIN_ONLY)
def delete_webhook(service: Served, webhook_id: str) -> None:
    if not Webhooks(service.database).delete(webhook_id):
        raise _unknown(webhook_id)
