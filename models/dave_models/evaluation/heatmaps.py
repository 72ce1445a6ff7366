"""What the FVPN saw, as a picture."""

import cv2
import numpy as np

from dave_models.arrays import Floats, Pixels
from dave_models.boxes import Detections, to_pixels

_DRAWN_SCORE = 0.5


def draw_heatmap(picture: Pixels, heat: Floats, found: Detections) -> Pixels:
    """Scores from black (0) to pale yellow (1) over the picture in gray, with the boxes that score 0.5 or more."""
    height, width = picture.shape[:2]
    gray = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    colors = cv2.applyColorMap(cv2.resize((255 * heat).astype(np.uint8), (width, height)), cv2.COLORMAP_INFERNO)
    drawn = cv2.addWeighted(gray, 0.45, colors, 0.75, 0)
    for x1, y1, x2, y2 in to_pixels(found.boxes[found.scores >= _DRAWN_SCORE], width, height).astype(int).tolist():
        cv2.rectangle(drawn, (x1, y1), (x2, y2), (120, 255, 0), max(1, width // 900))
    return drawn
