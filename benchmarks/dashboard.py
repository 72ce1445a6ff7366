"""How soon the dashboard's views can be used, and what a watcher costs. Both in real Chromium.

    python -m benchmarks.dashboard views FOLDER [--vehicles 1000000] [--rounds 3]
    python -m benchmarks.dashboard watcher CLIP [--seconds 10] [--rounds 3]

`views` fills FOLDER with a made-up town's month, unless it is there from last time, and puts 16 of its cameras on a
live RTSP stream. `watcher` plays CLIP, which should be 1080p, as one camera.

Nothing else should be running. The exit status says whether the target is met.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Page
from tests.rig import footage, town
from tests.rig.browser import CHROMIUM, chromium, link, open_page
from tests.rig.rtsp import MEDIAMTX, RtspServer
from tests.rig.service import RunningService

from dave.pipeline.models import Models
from dave.store.database import Database
from dave.video.writer import write_video

TARGET_MS, TARGET_SHARE = 1000, 0.15
_WALL, _WALL_FPS = town.CAMERAS[:16], 3
"""Few frames, of 640x360, as the cameras share the machine with the browser."""
_SETTLE_SECONDS = 2
_WINDOW = {"width": 1920, "height": 1080}

_UNTIL_SHOWN = """([address, signs]) => new Promise((resolve) => {
    const began = address ? performance.now() : 0;
    if (address) location.hash = address;
    const look = () => {
        if (Object.entries(signs).every(([sign, least]) => document.querySelectorAll(sign).length >= least))
            requestAnimationFrame(() => resolve(performance.now() - began));
        else if (performance.now() - began > 10000) resolve(Infinity);
        else setTimeout(look, 15);
    };
    look();
})"""


def _views(service: RunningService) -> dict[str, tuple[str, dict[str, int]]]:
    """Each one's address, and what must be on the page for it to count as usable: so many of each selector."""
    camera, month = _WALL[0], "since=2026-03-01T00:00Z&until=2026-03-31T00:00Z"
    vehicle = service.get("/v1/vehicles", camera=camera, until="2026-03-15", limit=1)["items"][0]["id"]
    cards = {"main a:has(time)": 20, "main a:has(time) img": 7}
    return {
        "cameras": ("/cameras", {"table[aria-label=Cameras] tbody tr": len(_WALL)}),
        "one camera": (f"/cameras/{camera}", {"main canvas[data-frame]": 1, "[role=tab]": 4}),
        "its rules, over paths": (f"/cameras/{camera}/rules", {"[data-traces] path": 100, "main img[draggable]": 1}),
        "vehicles": ("/vehicles", cards),
        "one vehicle": (f"/vehicles/{vehicle}", {"img[alt='Picture 1']": 1, "[data-traces]": 1}),
        "similar vehicles": (f"/vehicles/{vehicle}/similar", cards),
        "report of the month": (f"/reports?{month}", {"main canvas": 2, "table[aria-label='Counts by class']": 1}),
        "vehicles, filtered": (f"/vehicles?color=green&type=van&camera={_WALL[9]}", cards),
        "turning movements": (f"/reports?of=movements&{month}", {"main canvas": 2, "table[aria-label^=Turning]": 16}),
        "behind a count": (f"/reports/vehicles?of=crossings&category=truck&{month}", cards),
        "system": ("/system", {"table[aria-label=Workers]": 1}),
        "wall": ("/", {"article canvas[data-frame]": len(_WALL)}),
    }


def _fill(folder: Path, vehicles: int) -> None:
    fresh = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    database, model = Database(folder / "dave.db"), Models(device="cpu").aln.version
    database.migrate()
    if fresh:
        town.fill_town(database, vehicles, model)
    town.adopt(database, model)


def time_views(folder: Path, scratch: Path, rounds: int) -> bool:
    times = [frame / _WALL_FPS for frame in range(12 * _WALL_FPS)]
    write_video(clip := scratch / "road.mp4", ((each, footage.ROAD.render(each)) for each in times), _WALL_FPS)
    taken = defaultdict(list)
    with (
        closing(RtspServer(scratch)) as rtsp,
        rtsp.camera(clip, "public/road"),
        RunningService(folder, "--device", "cpu") as service,
        chromium() as browser,
    ):
        for camera in _WALL:
            fields = {"url": rtsp.url("public/road"), "enabled": True}
            service.http.patch(f"/v1/cameras/{camera}", json=fields).raise_for_status()
        for camera in _WALL:
            service.camera(camera, "online")
        views = _views(service)
        began = time.monotonic()
        service.http.get(f"/v1{views['similar vehicles'][0]}", timeout=120).raise_for_status()
        print(f"The first search after the start, which waits for the index to load: {time.monotonic() - began:.1f} s")
        for _ in range(rounds):
            with open_page(browser, viewport=_WINDOW) as page:  # With nothing in its cache.
                page.wait_for_timeout(1000 * _SETTLE_SECONDS)
                page.goto(link(service), wait_until="commit")
                taken["the link, to 16 pictures"].append(page.evaluate(_UNTIL_SHOWN, [None, views["wall"][1]]))
                for name, view in views.items():
                    page.wait_for_timeout(1000)
                    taken[name].append(page.evaluate(_UNTIL_SHOWN, list(view)))
                assert not page.errors, page.errors
        stored = service.get("/v1/retention")["usage"]["vehicles"]
    print(f"Milliseconds until usable, with {len(_WALL)} live cameras and {stored:,} vehicles: median, and each round")
    for name, rounds_ms in taken.items():
        print(f"{name:28} {statistics.median(rounds_ms):6.0f}   {' '.join(f'{ms:.0f}' for ms in rounds_ms)}")
    return all(statistics.median(each) <= TARGET_MS for each in taken.values())


def _cost(service: RunningService, page: Page, seconds: float) -> tuple[float, float]:
    """CPU ms a second of all the service's processes, and the pictures a second that the page was sent."""
    page.wait_for_timeout(1000 * _SETTLE_SECONDS)
    processes = service.processes()

    def reading() -> tuple[float, float, int]:
        return time.monotonic(), sum(sum(each.cpu_times()[:2]) for each in processes), page.evaluate("window.pictures")

    first = reading()
    time.sleep(seconds)
    elapsed, cpu_seconds, pictures = (after - before for before, after in zip(first, reading(), strict=True))
    return 1000 * cpu_seconds / elapsed, pictures / elapsed


def time_watcher(clip: Path, scratch: Path, seconds: float, rounds: int) -> bool:
    costs = defaultdict(list)
    with (
        closing(RtspServer(scratch)) as rtsp,
        rtsp.camera(clip, "public/road"),
        RunningService(scratch / "data", "--device", "cpu") as service,
        chromium() as browser,
        open_page(browser) as page,
    ):
        service.add("road", rtsp.url("public/road"), lines=[{"name": "across", "points": [[0, 0.6], [1, 0.6]]}])
        service.camera("road", "online")
        page.add_init_script(
            "window.pictures = 0; const decode = createImageBitmap;"
            "window.createImageBitmap = (jpeg) => (window.pictures++, decode(jpeg));"
        )
        for _ in range(rounds):
            for name, width in {"nobody": None, "a large picture": 1440, "a small tile": 500}.items():
                page.goto(link(service) if width else "about:blank")
                page.set_viewport_size({"width": width or 500, "height": 900})
                costs[name].append(_cost(service, page, seconds))
        dropped = service.metric("dave_frames_dropped_total")
    print(f"CPU ms a second of all the service's processes, median of {rounds} rounds; {dropped:.0f} frames dropped")
    medians = {name: [statistics.median(column) for column in zip(*each, strict=True)] for name, each in costs.items()}
    shares = {name: ms / medians["nobody"][0] - 1 for name, (ms, _) in medians.items()}
    for name, (ms, pictures) in medians.items():
        each = " ".join(f"{cost:.0f}" for cost, _ in costs[name])
        print(f"{name:18} {ms:6.0f} {shares[name]:+7.1%} {pictures:5.1f} pictures a second   ({each})")
    return max(shares.values()) <= TARGET_SHARE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["views", "watcher"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--vehicles", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not (MEDIAMTX and CHROMIUM):
        sys.exit("needs mediamtx and chromium on the PATH")
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "views":
            _fill(options.path, options.vehicles)
            met, target = time_views(options.path, Path(scratch), options.rounds), f"{TARGET_MS} ms"
        else:
            met, target = (
                time_watcher(options.path, Path(scratch), options.seconds, options.rounds),
                f"{TARGET_SHARE:.0%}",
            )
    sys.exit(0 if met else f"The target is {target}.")


if __name__ == "__main__":
    main()
