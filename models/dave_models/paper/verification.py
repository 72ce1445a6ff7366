"""The second stage of inference: the ALN has the last word on each proposal."""

from dave_models.aln.classifier import Classifier
from dave_models.boxes import Detections
from dave_models.fvpn.detector import Detector
from dave_models.paper.detector import PaperDetector
from dave_models.paper.inference import suppress
from dave_models.planes import Planes


def verify(found: Detections, picture: Planes, classifier: Classifier) -> Detections:
    """Those that the ALN holds likelier to be vehicles than not. They keep the FVPN's scores."""
    return found[classifier.score([picture.cropped(box).to_bgr() for box in found.boxes])[:, 0] >= 0.5]


def detect_verified(detector: Detector, classifier: Classifier, picture: Planes, *, min_score: float) -> Detections:
    """The paper suppresses last, so that a false box cannot take a true one with it."""
    if isinstance(detector, PaperDetector):
        found = detector.propose(picture)["regressed"]
        return suppress(verify(found[found.scores > min_score], picture, classifier))
    return verify(detector.detect(picture, min_score=min_score), picture, classifier)
