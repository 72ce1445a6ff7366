"""A vehicle as a ZIP of evidence."""

import hashlib
import io
import json
import time
import zipfile
from importlib.metadata import version

from dave.schema.base import utc
from dave.store.evidence import Evidence


def _moment(evidence: Evidence, seconds: float) -> dict[str, object]:
    """A time, and where that is in the recording, if the vehicle comes from one."""
    found: dict[str, object] = {"time": utc(seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")}
    if begun := [each for each in evidence.footage if each.start <= seconds + 0.001]:
        file, start = max(begun, key=lambda each: each.start)
        found |= {"recording": file, "offset_seconds": round(max(seconds - start, 0), 3) if file else None}
    return found


def as_zip(evidence: Evidence) -> bytes:
    vehicle, pictures = evidence.vehicle, evidence.pictures
    files = {picture.name: picture.jpeg for picture in pictures}
    files["vehicle.json"] = vehicle.model_dump_json(indent=2).encode()
    files["events.jsonl"] = "".join(f"{event}\n" for event in evidence.events).encode()
    taken = {picture.name: _moment(evidence, picture.time) for picture in pictures}
    manifest = {
        "vehicle": vehicle.id,
        "camera": vehicle.camera,
        "simulated": vehicle.simulated,
        "first_seen": _moment(evidence, vehicle.first_seen.timestamp()),
        "last_seen": _moment(evidence, vehicle.last_seen.timestamp()),
        "exported": utc(time.time()).isoformat(timespec="seconds").replace("+00:00", "Z"),
        "by": f"DAVE {version('dave-vision')}",
        "files": [
            {"name": name, "sha256": hashlib.sha256(content).hexdigest(), **taken.get(name, {})}
            for name, content in files.items()
        ],
    }
    files["manifest.json"] = json.dumps(manifest, indent=2).encode()
    sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in files.items())
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in (files | {"SHA256SUMS": sums.encode()}).items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name.endswith(".jpg") else zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
