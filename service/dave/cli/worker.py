"""`dave worker` and `dave api`: the parts of the service, each on its own, around a shared Redis and database."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from dave.cli.options import ConfigOption, DataDirOption, DeviceOption, ModelsOption, ThreadsOption
from dave.cli.serve import HostOption, MediaDirOption, PortOption


def worker(
    kind: Annotated[Literal["ingest", "aln", "recorder", "notifier", "jobs"], typer.Argument()],
    health_port: Annotated[int | None, typer.Option(help="Answer /healthz and /readyz on this port.")] = None,
    capacity: Annotated[
        float | None, typer.Option(help="Ingest: its share of the cameras. Default: the cores that it may use.")
    ] = None,
    max_cameras: Annotated[int | None, typer.Option(help="Ingest: never take more. Default: no limit.")] = None,
    host: HostOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    models: ModelsOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Run one worker of a scaled-out service. It needs DAVE_REDIS_URL and DAVE_DATABASE_URL."""
    from dave.cli import startup

    flags = {"health_port": health_port, "capacity": capacity, "max_cameras": max_cameras, "host": host}
    settings = startup.begin(config, **flags, data_dir=data_dir, models=models, device=device, threads=threads)
    url, port = startup.shared_redis(settings), settings.health_port
    with nullcontext() if port is None else startup.listen_on(settings.host, port, "--health-port") as listener:
        from dave.pipeline.models import Models
        from dave.workers.supervisor import supervise_worker

        # Looking for a GPU can mean importing torch, which those that run no network are spared.
        networks = Models(settings.models, device="cpu" if kind in ("recorder", "notifier") else settings.device)
        supervise_worker(kind, settings, startup.join(settings, url), networks, url, listener)


def api(
    host: HostOption = None,
    port: PortOption = None,
    data_dir: DataDirOption = None,
    media_dir: MediaDirOption = None,
    config: ConfigOption = None,
    models: ModelsOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Run one API of a scaled-out service. It needs DAVE_REDIS_URL and DAVE_DATABASE_URL."""
    from dave.cli import startup

    flags: dict[str, Path | str | int | None] = {"host": host, "port": port, "data_dir": data_dir}
    settings = startup.begin(config, **flags, media_dir=media_dir, models=models, device=device, threads=threads)
    url = startup.shared_redis(settings)
    with startup.listen_on(settings.host, settings.port) as listener:
        from dave.api.access import ensure_tokens
        from dave.api.app import run_api
        from dave.pipeline.models import Models
        from dave.schema.report import instance_name

        networks, database = Models(settings.models, device=settings.device), startup.join(settings, url)
        settings.media.mkdir(parents=True, exist_ok=True)
        tokens = ensure_tokens(settings)
        print(f"DAVE's API is ready: {startup.link(settings, listener, tokens['admin'])}", flush=True)
        run_api(listener, settings, tokens, database, networks, url, instance_name())
