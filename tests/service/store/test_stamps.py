from sqlalchemy import insert, update

from dave.schema.camera import Camera
from dave.store.adaptations import adaptations
from dave.store.cameras import Cameras
from dave.store.runs import Runs
from dave.store.stamps import stamps
from dave.store.tables import runs


def test_a_stamp_changes_with_all_that_a_camera_must_hear_of_and_with_nothing_else(database):
    def save(name, **fields):
        return Cameras(database).save(name, lambda _: Camera(id=name, url="a.mp4", **fields))

    def write(statement):
        with database.write() as connection:
            connection.execute(statement)

    def changed():
        seen.append(stamps(database, ["gate", "yard", "gone"]))
        return [name for name, stamp in seen[-1].items() if stamp != seen[-2][name]]

    gate, _ = save("gate"), save("yard")
    seen = [stamps(database, ["gate", "yard"])]
    Runs(database).begin(gate)
    write(update(runs).values(next_number=5))
    assert changed() == []
    write(update(runs).values(closed=True))
    assert changed() == ["gate"]
    save("yard", labels={"site": "north"})
    assert changed() == ["yard"]
    write(insert(adaptations).values(camera="gate", source="", base="", created=0, result={}, weights=b""))
    assert changed() == ["gate"]
