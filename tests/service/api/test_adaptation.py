"""Jobs and adapted weights, over the API and the command line of a running service."""

import json

import pytest
from tests.rig.learners import BETTER, renamed
from tests.rig.service import dave, receive
from tests.rig.waiting import free_port, wait_for

from dave.store.adaptations import Adaptations
from dave.store.cameras import Cameras
from dave.store.database import Database
from dave_models.checkpoint import Checkpoint

ADAPT = "/v1/cameras/demo-0/adapt"


@pytest.fixture
def command(service):
    yield lambda *arguments, **options: dave("adapt", *arguments, "--data-dir", service.data_dir, **options)
    assert service.http.delete(ADAPT).status_code == 204


def job_until(service, job, condition):
    return wait_for(lambda: condition(now := service.get(f"/v1/jobs/{job['id']}")) and now, "the job", 120)


def test_weights_are_swapped_in_and_out_while_the_camera_keeps_its_tracks(service, demo, command, models, tmp_path):
    general, database = models.fvpn.version, Database(service.data_dir / "dave.db")
    pid, job = service.worker("dave camera demo-0").pid, service.http.post(ADAPT, json={"minutes": 600}).json()
    with service.socket("/v1/events?camera=demo-0") as socket:
        events = receive(socket, 3)

        def follow(until):
            while not until(events[-1]):
                assert len(events) < 200
                events.extend(receive(socket))

        def seen_under(version):
            return {each["vehicle"]["id"] for each in events if each["vehicle"] and version in each["models"]}

        follow(lambda event: event["kind"] == "vehicle.entered" and not event["vehicle"]["already_present"])
        # What the job would do at its end.
        adaptations = Adaptations(database, Cameras(database).get("demo-0").camera, general)
        adaptations.conclude(job["id"], BETTER, renamed(models.fvpn, BETTER.fvpn))
        database.disconnect()
        follow(lambda event: event.get("reason") == "left" and seen_under(general) & seen_under(BETTER.fvpn))
        state = json.loads(command("demo-0", "--status", "--output", tmp_path).stdout)
        assert (state["fvpn"], state["general"], state["job"]["state"]) == (BETTER.fvpn, general, "done")
        assert Checkpoint.find("fvpn", tmp_path).version == BETTER.fvpn
        assert command("demo-0", "--undo").stdout == f"demo-0 is back on FVPN {general}.\n"
        follow(lambda event: general in event["models"])
    assert not any(event["reason"] == "interrupted" or event["kind"].startswith("camera") for event in events[3:])
    assert service.worker("dave camera demo-0").pid == pid
    assert service.http.post(f"{ADAPT}/undo").status_code == 409


def test_a_job_shows_its_progress_and_can_be_cancelled(service, command):
    assert "no frames" in service.http.post(ADAPT, json={"minutes": 0}).json()["detail"]
    assert "did you mean minutes" in service.http.post(ADAPT, json={"minute": 1}).json()["detail"]
    reply = service.http.post(ADAPT)
    assert (reply.status_code, reply.json()["order"]) == (202, {"minutes": 5, "cpu_minutes": 10})
    job = job_until(service, reply.json(), lambda job: job["progress"] > 0)
    assert (job["state"], job["stage"], service.metric("dave_jobs", state="running")) == (
        "running",
        "gathering frames",
        1,
    )
    assert {service.http.request(way, ADAPT).status_code for way in ("POST", "DELETE")} == {409}
    assert command("demo-0", "--cancel").stdout == f"Cancelled job {job['id']}.\n"
    assert service.get("/v1/jobs", camera="demo-0", state="cancelled", limit=1)["items"][0]["id"] == job["id"]
    assert service.get(ADAPT)["shots"] > 0
    assert command("demo-0", "--forget").returncode == 0
    assert service.get(ADAPT)["shots"] == 0


def test_a_camera_that_does_not_answer_fails_its_job_without_showing_its_password(service, command):
    service.add("dark", f"rtsp://me:hunter2@127.0.0.1:{free_port()}/a", enabled=False)
    done = command("dark")
    service.http.delete("/v1/cameras/dark")
    assert (done.returncode, "connection refused" in done.stderr) == (1, True)
    jobs = service.everything("/v1/jobs", limit=1)
    assert [job["id"] for job in jobs] == list(range(len(jobs), 0, -1))
    assert "hunter2" not in done.stderr + str(jobs) + service.log
    assert service.http.post(f"/v1/jobs/{jobs[0]['id']}/cancel").status_code == 409


def test_a_name_that_is_no_camera_gets_a_hint(command, tmp_path):
    (tmp_path / "stills").mkdir()
    assert (
        "no camera 'stills'. To learn from the file or folder, pass --output" in command("stills", cwd=tmp_path).stderr
    )
