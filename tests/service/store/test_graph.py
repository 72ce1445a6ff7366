import numpy as np
from sqlalchemy import select
from tests.rig.entries import report, seen

from dave.bus.queue import Delivery
from dave.schema.camera import Camera
from dave.schema.vectors import pack
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave.store.graph import settle_some
from dave.store.runs import Runs
from dave.store.tables import embeddings
from dave.workers.recorder import Recorder
from dave_models.reid.embeddings import WIDTH


def test_what_a_hurried_recorder_leaves_out_of_the_graph_joins_it_later_without_the_lock(postgres):
    database, story = Database(postgres.new_database(migrated=True)), []
    for name in map(str, range(40)):
        epoch = Runs(database).begin(Cameras(database).save(name, lambda _, n=name: Camera(id=n, url="a.mp4"))).epoch
        kinds = ["vehicle.entered", "vehicle.exited"][: 1 + epoch % 2]
        story += [report(0, "began", epoch), seen(1, 0, *kinds, vehicle=name, epoch=epoch)]
        story[-2].entry.camera = story[-1].entry.camera = name
        story[-1].scores[0].embedding = pack(np.eye(WIDTH)[epoch])
    Recorder(database).record([Delivery(b"", each) for each in story])
    with database.write() as connection:
        assert connection.scalars(select(embeddings.c.settled)).all() == [False] * 40
        settle_some(database)
        assert sorted(connection.scalars(select(embeddings.c.settled))) == [False] * 20 + [True] * 20
