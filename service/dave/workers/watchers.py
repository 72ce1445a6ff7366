"""Live boxes, previews and snapshots of one camera. Nothing is encoded while nobody watches."""

import base64
import time

from dave.bus.bus import Bus, Feed
from dave.pipeline.candidates import Spotter
from dave.schema.base import utc
from dave.schema.geometry import as_box
from dave.schema.live import LiveBox, LiveFrame
from dave.tracking.tracker import Tracks
from dave.video.frames import Frame
from dave_models.pictures import encode_jpeg

_PREVIEW_SECONDS, _PREVIEW_PX, _PREVIEW_QUALITY = 0.095, 960, 70


class Watchers:
    def __init__(self, bus: Bus, camera: str) -> None:
        self.feeds: set[Feed] = set()
        self._bus, self._camera, self._previewed_at = bus, camera, 0.0

    def show(self, frame: Frame, tracks: Tracks, spotter: Spotter) -> None:
        if "snapshots" in self.feeds:
            self.feeds.remove("snapshots")
            self._bus.publish(self._camera, "snapshots", encode_jpeg(frame.picture.to_bgr()))
        if not self.feeds:
            return
        sure = tracks.confirmed
        live = LiveFrame(
            camera=self._camera,
            frame=frame.number,
            time=utc(frame.time),
            width=frame.picture.width,
            height=frame.picture.height,
            vehicles=[
                LiveBox(id=spotter.vehicle_id(track_id), box=as_box(box), score=round(score, 2))
                for track_id, box, score in zip(tracks.ids[sure], tracks.boxes[sure], tracks.scores[sure], strict=True)
            ],
        )
        if "boxes" in self.feeds:
            self._bus.publish(self._camera, "boxes", live.model_dump_json())
        if "previews" in self.feeds:
            if time.monotonic() - self._previewed_at >= _PREVIEW_SECONDS:
                self._previewed_at = time.monotonic()
                jpeg = encode_jpeg(frame.picture.to_bgr(longest_side_px=_PREVIEW_PX), _PREVIEW_QUALITY)
                live.preview = base64.b64encode(jpeg).decode()
            self._bus.publish(self._camera, "previews", live.model_dump_json())
