import time

import numpy as np
import pytest
from tests.rig.passages import MODEL, Street, look

from dave.finding.finder import Finder
from dave.pipeline.models import Models
from dave.schema.job import JobQuery
from dave.schema.retention import Retention
from dave.schema.search import SearchQuery, SimilarQuery
from dave.store.history import History
from dave.store.jobs import Jobs
from dave.store.preferences import save_preference
from dave.workers.embedding import embed
from dave.workers.housekeeping import RETRY_SECONDS, ROUND_SECONDS, Housekeeper
from dave_models.pictures import encode_jpeg


class Chores:
    def __init__(self, database, model):
        self._now, self._jobs = time.time(), Jobs(database)
        self._housekeeper = Housekeeper(database, model, lambda: self._now)

    def after(self, seconds):
        """The jobs that are then queued."""
        self._now += seconds
        self._housekeeper.tend()
        return self._jobs.page(JobQuery(state="queued")).items


def test_vehicles_of_another_model_or_of_none_are_embedded_from_their_crops_once(database):
    models, rng = Models(device="cpu"), np.random.default_rng(0)
    one, other = (encode_jpeg(rng.integers(0, 255, (4, 4, 3), np.uint8).repeat(16, 0).repeat(16, 1)) for _ in "ab")
    street = Street(database).see("released", None, jpeg=one).see("twin", look(1), 2000, jpeg=one)
    street.see("other", look(1), 3000, jpeg=other).see("damaged", look(1), 4000).see("bare", look(1), 5000, jpeg=b"")
    chores, finder = Chores(database, models.aln.version), Finder(database, models.aln.version)
    (job,) = chores.after(0)
    waiting = finder.like(look(1), SearchQuery())
    assert (waiting.items, "still being prepared" in waiting.notes[0], chores.after(ROUND_SECONDS)) == ([], True, [job])
    embed(job, None, lambda *_: None, database=database, models=models)
    found = finder.similar("released", SimilarQuery())
    assert ([each.vehicle.id for each in found.items], found.notes) == (["twin", "other"], [])
    assert found.items[0].score == pytest.approx(1, abs=1e-3)
    assert Jobs(database).get(job.id).result == {"model": models.aln.version, "vehicles": 3, "without_pictures": 2}
    assert chores.after(ROUND_SECONDS) == []
    street.see("from an old worker", look(1), 6000, jpeg=one)
    (job,) = chores.after(ROUND_SECONDS)
    Jobs(database).end(job.id, "cancelled")
    assert (len(chores.after(ROUND_SECONDS)), len(chores.after(RETRY_SECONDS))) == (0, 1)


def test_nothing_goes_until_a_retention_is_set_and_then_within_seconds(database):
    Street(database).see("car", look(1))
    (chores := Chores(database, MODEL)).after(10**8)
    assert History(database).vehicle("car")
    save_preference(database, Retention(records={"max_days": 365}))
    chores.after(3)
    assert not History(database).vehicle("car")
