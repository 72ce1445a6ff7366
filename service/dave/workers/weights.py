"""Keeps a camera's process on the FVPN that the store has for that camera."""

import logging
import tempfile
from pathlib import Path

from dave.pipeline.models import Models
from dave.schema.camera import Camera
from dave.store.adaptations import Adaptations
from dave.store.database import Database
from dave_models.checkpoint import Checkpoint, checkpoint_path
from dave_models.errors import DaveError

log = logging.getLogger(__name__)


def unpack(weights: bytes, folder: Path) -> Checkpoint:
    folder.mkdir(exist_ok=True)
    checkpoint_path(folder, "fvpn").write_bytes(weights)
    return Checkpoint.find("fvpn", folder)


class CameraWeights:
    def __init__(self, models: Models, database: Database, camera: Camera) -> None:
        self._models, self._general, self._camera = models, models.fvpn, camera.id
        self._adaptations, self._wanted = Adaptations(database, camera, self._general.version), self._general.version
        if self._adaptations.all() and self._adaptations.version() == self._general.version:
            advice = f"`dave adapt {camera.id} --minutes 0` learns again from the frames that were kept"
            log.warning("camera %s was adapted from another general FVPN, and uses this one; %s", camera.id, advice)

    def refresh(self) -> None:
        """Call it between frames. The tracks go on, as the tracker knows only boxes."""
        if (wanted := self._adaptations.version()) == self._wanted:
            return
        self._wanted, weights = wanted, self._adaptations.weights()
        try:
            with tempfile.TemporaryDirectory(prefix="dave-") as folder:
                self._models.use_fvpn(unpack(weights, Path(folder)) if weights else self._general)
        except (DaveError, OSError) as error:
            log.error("camera %s cannot load FVPN %s: %s", self._camera, wanted, error)
        log.info("camera %s uses FVPN %s", self._camera, self._models.fvpn.version)
