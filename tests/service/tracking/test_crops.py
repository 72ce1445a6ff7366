import numpy as np

from dave.tracking.crops import MAX_CROPS, Album, promise
from dave_models.pictures import decode_jpeg
from dave_models.planes import Planes

PICTURE = Planes.from_bgr(np.random.default_rng(0).integers(0, 255, (1080, 1920, 3), np.uint8))


def test_large_whole_and_unhidden_promises_most():
    best, small, cut = [0.5, 0.1, 0.58, 0.2], [0.7, 0.1, 0.73, 0.14], [0, 0.1, 0.08, 0.2]
    hidden, in_front = [0.5, 0.5, 0.58, 0.6], [0.5, 0.53, 0.58, 0.63]
    promises = promise(np.array([best, in_front, small, cut, hidden]), np.ones(5), PICTURE)
    assert promises[:2].min() > 2 * promises[2:].max()


def test_an_approaching_vehicle_gives_a_few_crops_and_its_largest_at_full_resolution():
    album, crops = Album(), []
    for time, size in enumerate(np.geomspace(0.005, 0.08, 300)):
        album.offer(PICTURE, np.array([0.2, 0.2, 0.2 + size, 0.2 + size]), size * 10, time / 25)
        crops += album.take() if album.has_news(time / 25) else []
    crops += album.take()
    assert 3 <= len(crops) <= MAX_CROPS
    assert decode_jpeg(crops[-1].jpeg).shape[1] > 0.85 * 0.08 * 1920
