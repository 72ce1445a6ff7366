import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tests.rig.footage import ROAD
from tests.rig.waiting import wait_for

from dave.pipeline.models import Models
from dave_models.checkpoint import Checkpoint
from dave_models.fvpn.batching import MAX_BATCH, Batcher
from dave_models.planes import Planes


def blank(width):
    return Planes.from_bgr(np.zeros((8, width, 3), np.uint8))


def held_up(pictures, detect_batch):
    """Each picture's outcome and each batch, where all the others arrive while the first is being searched."""
    batches, go = [], threading.Event()

    def slow(batch):
        batches.append(batch)
        go.wait()
        return detect_batch(batch)

    batcher = Batcher(slow)
    with ThreadPoolExecutor(len(pictures)) as pool:
        outcomes = [pool.submit(batcher.detect, pictures[0])]
        wait_for(lambda: batches, "the first batch")
        outcomes += [pool.submit(batcher.detect, picture) for picture in pictures[1:]]
        wait_for(lambda: len(batcher._waiting) == len(pictures) - 1, "the others to wait")
        go.set()
    return outcomes, batches


def test_frames_that_wait_share_a_batch_with_those_of_their_shape():
    pictures = [blank(8) for _ in range(MAX_BATCH + 3)] + [blank(16) for _ in range(4)]
    outcomes, batches = held_up(pictures, lambda batch: [id(picture) for picture in batch])
    assert [outcome.result() for outcome in outcomes] == [id(picture) for picture in pictures]
    assert sorted((batch[0].width, len(batch)) for batch in batches) == [(8, 1), (8, 2), (8, MAX_BATCH), (16, 4)]


def test_a_batch_that_fails_tells_its_own_callers_and_holds_up_nobody():
    outcomes, _ = held_up([blank(8), blank(16), blank(16), blank(8)], lambda batch: [1 / (batch[0].width - 16)])
    assert outcomes[0].result() == outcomes[3].result() == -1 / 8
    for outcome in outcomes[1:3]:
        with pytest.raises(ZeroDivisionError):
            outcome.result()


def test_cameras_on_threads_get_what_they_would_alone(models):
    common = Models(device="cpu")
    pictures = [Planes.from_bgr(ROAD.render(seconds)) for seconds in range(6)] * 4
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda picture: common.for_thread().detector.detect(picture), pictures))
    assert any(len(found) for found in together)
    for picture, found in zip(pictures, together, strict=True):
        np.testing.assert_array_equal(found.boxes, models.detector.detect(picture).boxes)


def test_a_camera_that_changes_its_fvpn_leaves_the_others_theirs():
    common = Models(device="cpu")
    first, second = common.for_thread(), common.for_thread()
    assert first.detector is second.detector
    first.use_fvpn(Checkpoint.large())
    assert first.detector is not second.detector
    assert (first.fvpn, second.fvpn) == (Checkpoint.large(), common.fvpn)
