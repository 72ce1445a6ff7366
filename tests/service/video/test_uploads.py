import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dave.schema import address
from dave.video.uploads import NoRoomError, Uploads, safe_name


@pytest.mark.parametrize(
    ("given_name", "kept"),
    [
        ("2026-05-01 08.00 (north).MP4", "2026-05-01 08.00 (north).MP4"),
        ("C:\\Videos\\東京.mov", "東京.mov"),
        ("../../dave.db", "dave.db"),
        ("-i a;$(b)*.avi", "i a__(b)_.avi"),
        ("..", "recording"),
    ],
)
def test_a_name_stays_as_like_the_given_one_as_is_safe(given_name, kept):
    assert safe_name(given_name) == kept


@given(st.lists(st.text() | st.sampled_from([".", "/", "\\", " ", "-", "é" * 300, "://", "\0"])).map("".join))
def test_any_name_becomes_one_visible_file_that_a_camera_can_name(given_name):
    name = safe_name(given_name)
    assert 0 < len(name.encode()) < 200
    assert (name[0] not in ".- ", "/" in name, name.isprintable()) == (True, False, True)
    assert address.masked(address.checked(f"uploads/{name}")) == f"uploads/{name}"


def test_what_a_killed_process_had_received_is_swept_away_but_not_what_a_live_one_has(tmp_path):
    uploads = Uploads(tmp_path)
    with uploads.receiving("a.mp4") as file:
        file.write(b"half")
        file.flush()
        shutil.copy(file.name, f"{file.name}-abandoned")
        uploads.sweep()
        assert list(map(str, uploads.folder.iterdir())) == [file.name]
        with pytest.raises(NoRoomError, match="GiB free"):
            uploads.check_room(shutil.disk_usage(tmp_path).free)
    assert list(uploads.folder.iterdir()) == []
