import dave
from dave.video.writer import write_video
from dave_models.datasets.layouts import read_scenes


def test_empty_roads_by_day_and_by_night_give_no_events(shared, models, tmp_path):
    empty = [scene for scene in read_scenes(shared / "data" / "detection" / "dev.json") if not len(scene.boxes)]
    assert len(empty) > 10
    pictures = (scene.picture for scene in empty for _ in range(15))
    write_video(path := tmp_path / "empty.mp4", ((number / 10, each) for number, each in enumerate(pictures)), 10)
    assert list(dave.annotate(path, models=models)) == []
