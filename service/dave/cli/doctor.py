"""`dave doctor`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from dave.cli.options import DeviceOption, ModelsOption, ThreadsOption, load_models

_LOWER_RATES = (15, 10, 5)


def doctor(
    source: Annotated[
        str | None, typer.Argument(help="A camera's URL or a video to time. Default: a rendered road in full HD.")
    ] = None,
    models: ModelsOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Say which decoder and engine DAVE uses here, and how many cameras this machine will hold."""
    from setproctitle import setproctitle

    setproctitle("dave doctor")  # The URL may hold a password.

    import platform
    from importlib.metadata import version

    import av

    from dave.pipeline.capacity import try_out, write_sample
    from dave.pipeline.cores import usable_bytes, usable_cores
    from dave.pipeline.models import version_of
    from dave_models.engines.choice import describe_engine, resolve_device

    def say(name: str, text: str) -> None:
        print(f"{name:9}{text}", flush=True)

    networks, cores = load_models(models, device, 1), min(threads or usable_cores(), usable_cores())
    say("DAVE", f"{version('dave-vision')} on Python {platform.python_version()}")
    say("machine", f"{platform.machine()}, {cores} cores to use, {usable_bytes() / 1e9:.1f} GB of memory")
    say("models", version_of(networks.fvpn.version, networks.aln.version))
    say("engine", describe_engine(networks.device))
    if networks.device == "cpu" and device != "cpu" and resolve_device("auto") == "cuda":
        say("", "There is a GPU. `--device cuda` uses it; try it with this command first.")
    with tempfile.TemporaryDirectory(prefix="dave-") as folder:
        if not source:
            write_sample(sample := Path(folder) / "road.mp4")
        trial = try_out(source or str(sample), networks)
    say("decoder", f"FFmpeg {av.ffmpeg_version_info} on the {'GPU (NVDEC)' if trial.on_gpu else 'CPU'}")
    say("video", f"{trial.width}x{trial.height} {trial.codec or ''} at {trial.fps:.0f} frames a second")
    say("a frame", f"{trial.decoding_ms:.1f} ms of CPU to decode, {trial.analysis_ms:.1f} ms to analyse")
    room = trial.cameras_in_memory(usable_bytes() / 1e6)
    for rate in (None, *(rate for rate in _LOWER_RATES if rate < 0.9 * trial.fps)):
        cameras, how = trial.cameras(cores, rate), f"with max_fps {rate}" if rate else "analysing every frame"
        say("" if rate else "cameras", f"about {min(cameras, room)} {how}{'; memory is the limit' * (room < cameras)}")
    if networks.device == "cuda":
        say("", "That is what the CPU can feed. The GPU's decoders may hold fewer.")
