"""A camera's password, given in every way and put through every fault, is found nowhere but in the database."""

import base64
import json
import re
import socket
from contextlib import suppress
from urllib.parse import quote

import psutil
from tests.rig.rtsp import PASSWORD, USERNAME
from tests.rig.service import RunningService, dave, receive
from tests.rig.waiting import wait_for

WRONG = "hunter2/?&"
LOGINS = [base64.b64encode(f"{USERNAME}:{each}".encode()).decode() for each in (PASSWORD, WRONG)]
TRACES = re.compile("|".join(["s3cret", "hunter2", *map(re.escape, LOGINS)]))


def command_lines(service):
    for process in service.processes():
        with suppress(psutil.Error):
            yield " ".join(process.cmdline())


def test_no_log_reply_metric_event_or_process_shows_a_password_or_a_token(rtsp, clip, tmp_path):
    assert TRACES.search(PASSWORD)
    shown = []
    with (
        socket.socket() as deaf,  # Bound but not listening, so it refuses.
        rtsp.camera(clip, "private/secrets"),
        RunningService(tmp_path / "data", rtsp.url("private/secrets", PASSWORD)) as service,
    ):
        deaf.bind(("127.0.0.1", 0))
        closed, wrong = f"127.0.0.1:{deaf.getsockname()[1]}", quote(WRONG, safe="")
        service.http.event_hooks["response"] = [lambda reply: shown.extend([reply.read(), reply.headers.raw])]
        (good,) = (camera["id"] for camera in service.get("/v1/cameras")["items"])
        bad = {
            "login": {"url": rtsp.url("private/secrets"), "username": USERNAME, "password": WRONG},
            "path": {"url": rtsp.url("private/nothing", PASSWORD)},
            "query": {"url": f"http://{USERNAME}:{wrong}@{closed}/a.cgi?pwd={wrong}&k={wrong}"},
            "protocol": {"url": rtsp.url("private/secrets", PASSWORD).replace("rtsp", "http")},
        }
        for camera, fields in bad.items():
            service.add(camera, **fields)
            assert service.http.post(f"/v1/cameras/{camera}/test").json()["error"]
        for fields in (
            {"url": f"rtsp://{USERNAME}:{WRONG}@"},
            {"url": f"rtsp:{USERNAME}:{WRONG}@{closed}"},
            {"url": f"{USERNAME}:{WRONG}@{closed}"},
            {"url": f"rtsp://{closed}", "pasword": WRONG},
            {"url": f"rtsp://{closed}", "password": [WRONG]},
        ):
            for path, more in (("/v1/cameras", {"id": "x"}), ("/v1/cameras/test", {}), ("/v1/webhooks", {})):
                assert service.http.post(path, json=fields | more).status_code == 422
        service.http.post("/v1/webhooks", json={"id": "0", "url": bad["query"]["url"], "after": 0})
        job = service.http.post("/v1/cameras/login/adapt", json={"minutes": 0.01}).json()["id"]
        token = service.http.post("/v1/tokens", json={"name": "guest"}).json()["token"]
        shown.pop(-2)  # The one reply that is meant to hold it.

        for camera in bad:
            service.camera(camera, "offline")
        wait_for(lambda: service.get(f"/v1/jobs/{job}")["error"], "the job to fail")
        wait_for(lambda: service.get("/v1/webhooks/0")["last_error"], "the webhook to fail")
        vehicle = wait_for(lambda: service.get("/v1/vehicles")["items"], "a vehicle")[0]["id"]
        events = len(service.get("/v1/events")["items"])
        for path, count in (("/v1/events?after=0&", events), (f"/v1/cameras/{good}/live?", 1)):
            with service.socket(f"{path}token={token}", additional_headers={}) as subscription:
                shown.append(json.dumps(receive(subscription, count)))
        for path in (path for path, methods in service.get("/openapi.json")["paths"].items() if "get" in methods):
            for camera in (good, *bad) if "{camera_id}" in path else (good,):
                filled = path.replace("{camera_id}", camera).replace("{vehicle_id}", vehicle)
                service.http.get(re.sub(r"{.*?}", "0", filled.replace("{job_id}", str(job))))
        printed = dave("cameras", "--data-dir", service.data_dir)
        assert "password is wrong" in printed.stdout
        titles = list(command_lines(service))
        assert any(good in title for title in titles)
    logs = [path.read_text().replace(f"/#token={service.token}", "", 1) for path in tmp_path.rglob("*.log")]
    queues = [path.read_bytes() for path in service.data_dir.rglob("*.aof")]
    assert (len(logs) >= 2, bool(queues)) == (True, True)
    for text in map(str, (*shown, *titles, *logs, *queues, printed.stdout, printed.stderr)):
        assert not TRACES.search(text), text[:2000]
        assert not any(each in text for each in (token, service.token))
