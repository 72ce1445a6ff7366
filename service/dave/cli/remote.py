"""Talking to a running service."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dave_models.errors import DaveError

ServerOption = Annotated[
    str | None, typer.Option(envvar="DAVE_SERVER", help="The service's URL. Default: the one serving the data folder.")
]


class Remote:
    def __init__(self, server: str | None, data_dir: Path | None, config: Path | None) -> None:
        import httpx

        from dave.schema.settings import Settings

        settings = Settings.load(config, data_dir=data_dir)
        local = settings.address_file.read_text() if settings.address_file.exists() else ""
        self.url = (server or local or f"http://{settings.host}:{settings.port}").rstrip("/")
        self.url = self.url if "://" in self.url else f"http://{self.url}"
        if not (token := settings.token("admin") or settings.token("viewer")):
            raise DaveError(f"no token in {settings.data_dir}; pass the service's --data-dir, or set DAVE_API_TOKEN")
        self.headers = {"Authorization": f"Bearer {token}"}
        self.direct = not server
        """A service on this machine is not to be reached through the environment's proxy."""
        self._client = httpx.Client(
            headers=self.headers, timeout=30, trust_env=not self.direct, verify=self.url.startswith("https")
        )

    def request(self, method: str, path: str, **options: Any) -> Any:
        import httpx

        try:
            reply = self._client.request(method, self.url + path, **options)
        except UnicodeEncodeError:
            raise DaveError("an argument or the password is not valid UTF-8") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DaveError(f"no answer from {self.url} ({error}); is `dave serve` running?") from None
        is_json = reply.headers.get("content-type") == "application/json"
        if not reply.is_success:
            raise DaveError(reply.json().get("detail") if is_json else f"{self.url} answered {reply.status_code}")
        if not is_json and reply.content:
            raise DaveError(f"what answers at {self.url} is not DAVE")
        return reply.json() if is_json else None
