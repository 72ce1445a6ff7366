"""Testing a camera, uploading a recording and recounting it, as the dashboard does."""

import base64
import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from tests.rig.footage import HEIGHT, LINE, ROAD, WIDTH
from tests.rig.recordings import cut
from tests.rig.rtsp import PASSWORD, USERNAME
from tests.rig.service import dave as command
from tests.rig.waiting import wait_for

import dave
from dave.api import limits
from dave_models.pictures import decode_picture, encode_jpeg


@pytest.fixture
def client(service):
    with dave.Client(data_dir=service.data_dir) as client:
        yield client


def leftovers(service):
    return [path.name for path in (service.media / "uploads").glob(".*")]


def test_a_camera_is_tested_before_it_is_added_and_with_its_saved_password_afterwards(service, client, rtsp, clip):
    url = rtsp.url("private/trial")
    with rtsp.camera(clip, "private/trial"):
        wrong = client.test_camera(url=url, username=USERNAME, password="wrong")
        assert (wrong.ok, wrong.picture, "password is wrong" in wrong.error) == (False, None, True)
        client.register_camera("trial", url + "-not", username=USERNAME, password=PASSWORD, enabled=False)
        assert "no stream at this path" in client.test_camera("trial").error
        good = client.test_camera("trial", url=url)
    assert (good.ok, good.codec, good.recording) == (True, "h264", False)
    assert decode_picture(base64.b64decode(good.picture)).shape == (HEIGHT, WIDTH, 3)
    assert client.camera("trial").url.endswith("-not")
    client.remove_camera("trial")
    with pytest.raises(dave.ApiError, match="under the media folder"):
        client.test_camera(url=str(clip))


def test_only_a_few_cameras_are_tested_at_once(client):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(limits.CAMERA_TESTS) as pool:
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/a"
        trials = [pool.submit(client.test_camera, url=url) for _ in range(limits.CAMERA_TESTS)]
        callers = [silent.accept()[0] for _ in trials]
        with pytest.raises(dave.ApiError, match="being tested already"):
            client.test_camera(url="road.mp4")
        for each in (silent, *callers):
            each.close()
    assert not any(trial.result().ok for trial in trials)
    assert client.test_camera(url="road.mp4").seconds == pytest.approx(12, abs=0.2)


def test_an_upload_keeps_its_bytes_and_its_time_and_replaces_no_other(service, client, clip, tmp_path):
    file = cut(clip, tmp_path / "Straße 1.mkv", 0, 1)
    os.utime(file, (1.5e9, 1.5e9))
    first, second = client.upload(file), client.upload(file)
    assert (first.url, second.url) == ("uploads/Straße 1.mkv", "uploads/Straße 1 (2).mkv")
    assert (service.media / second.url).read_bytes() == file.read_bytes()

    client.register_camera("sent", first.url, enabled=False)
    with pytest.raises(dave.ApiError, match="has not finished"):
        client.remove_recording(first.name)
    client.update_camera("sent", enabled=True)
    assert service.camera("sent", "finished")["progress"] == 1
    assert next(client.events(camera="sent")).time == datetime.fromtimestamp(1.5e9, UTC)
    assert {each.name: each.cameras for each in client.recordings()} == {first.name: ["sent"], second.name: []}
    for each in (first, second):
        client.remove_recording(each.name)
    client.remove_camera("sent")
    assert (client.recordings(), leftovers(service)) == ([], [])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"content": b""}, "a.mp4: not a video file"),
        ({"content": b"hello" * 1000}, "a.mp4: not a video file"),
        ({"content": b"#EXTM3U\n#EXTINF:1,\n../road.mp4\n#EXT-X-ENDLIST\n"}, "a.mp4: not a video file"),
        ({"content": encode_jpeg(ROAD.render(0))}, "a.mp4: it is a single picture"),
        ({"files": {"file": b"x"}}, "send the file itself"),
    ],
)
def test_what_is_no_video_is_refused_and_leaves_nothing(service, client, body, cause):
    before = client.recordings()
    reply = service.http.post("/v1/recordings?name=../a.mp4", **body)
    assert (reply.status_code, reply.json()["detail"][: len(cause)]) == (422, cause)
    assert (client.recordings(), leftovers(service)) == (before, [])


def test_an_upload_that_breaks_off_leaves_nothing(service, client):
    before = client.recordings()
    with socket.create_connection(("127.0.0.1", service.http.base_url.port)) as connection:
        head = f"POST /v1/recordings?name=a.mp4 HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {service.token}"
        connection.sendall(f"{head}\r\nContent-Length: {2**26}\r\n\r\n".encode() + bytes(6 * 2**20))
        (partial,) = wait_for(lambda: leftovers(service), "the upload to begin")
        wait_for(lambda: (service.media / "uploads" / partial).stat().st_size, "it to be streamed to the disk")
        assert client.recordings() == before
    wait_for(lambda: not leftovers(service), "it to be removed")
    assert "Traceback" not in service.log


def test_dave_cameras_tests_and_uploads(service, client, clip, tmp_path):
    def cameras(*arguments):
        return command("cameras", *arguments, "--data-dir", service.data_dir)

    assert cameras("upload", "short", cut(clip, tmp_path / "short.mp4", 0, 1), "--line", "0,0.5,1,0.5").returncode == 0
    assert len(service.camera("short", "finished")["lines"]) == 1
    assert re.match(rf"It works: {WIDTH}x{HEIGHT}, h264", cameras("test", "short", "--output", tmp_path / "a").stdout)
    assert decode_picture((tmp_path / "a").read_bytes()).size
    client.remove_recording("short.mp4")
    client.remove_camera("short")


def test_a_recount_job_gives_what_the_blocking_call_gives(service, client):
    rules = {"lines": [dave.Line(name="low", points=((0, 0.7), (1, 0.7)))]}
    query = {"camera": "road", "by": ["direction", "colour"], "tz": "+02:00", "since": "2026-05-01T02:00:02"}
    job = client.start_recount(rules, **query)
    assert (job.kind, job.camera, job.state) == ("recount", "road", "queued")
    assert client.recounted(job) == client.counts(rules, **query)
    assert client.recounted(job)["total"]["count"] > 2
    assert (client.job(job.id).progress, next(client.jobs(kind="recount")).id) == (1, job.id)
    body = {"lines": [rules["lines"][0].model_dump()]}
    table = service.http.post("/v1/counts", params=query | {"format": "csv"}, json=body).text
    assert service.http.get(f"/v1/recounts/{job.id}?format=csv").text == table

    with pytest.raises(dave.DaveError, match="failed: there is no camera 'nowhere'"):
        client.recounted(job := client.start_recount(camera="nowhere"))
    assert service.http.get(f"/v1/recounts/{job.id}").status_code == 409


def test_rules_drawn_on_a_finished_file_count_in_a_recount(client):
    own, recounted = (client.counts(camera="road", recount=again)["total"]["count"] for again in (False, True))
    try:
        changed = client.update_camera("road", lines=[LINE, dave.Line(name="again", points=LINE.points)])
        assert changed.state == "finished"
        assert client.recounted(client.start_recount(camera="road"))["total"]["count"] == 2 * recounted == 2 * own
    finally:
        client.update_camera("road", lines=[LINE])
