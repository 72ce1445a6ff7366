"""One stack serves all these tests. Those that stop a part of it come last."""

import json
import math
import re
import ssl
import time
from collections import Counter
from contextlib import closing

import httpx
import psycopg
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from tests.rig import service as rig
from tests.rig.compose import Stack
from tests.rig.footage import LINE
from tests.rig.receivers import Receiver
from tests.rig.service import receive
from tests.rig.tools import ROOT, run
from tests.rig.waiting import wait_for

DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/dave.json").read_text())
RULES = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"][0]["rules"]


class Api(rig.Api):
    def __init__(self, url, token, verify=False):
        self.url, self.token = url, token
        self.http = httpx.Client(base_url=url, headers=self._login(), timeout=60, trust_env=False, verify=verify)

    def samples(self):
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    def alerts(self):
        return {alert["name"]: alert for alert in self.get("/v1/system")["alerts"]}


@pytest.fixture(scope="module")
def stack():
    with Stack("tls") as running:
        running.up([name for name in running.services if name != "grafana"], api=2, ingest=2, aln=2)
        yield running


@pytest.fixture(scope="module")
def apis(stack):
    return [Api(each.url(8000), stack.secrets["DAVE_API_TOKEN"]) for each in stack.containers["api"]]


@pytest.fixture(scope="module")
def api(apis, rtsp, clip):
    """The first replica, once a live camera's vehicle has crossed a line and left."""
    api = apis[0]
    with rtsp.camera(clip, "public-compose"), closing(Receiver()) as receiver:
        api.http.post("/v1/webhooks", json={"id": "crm", "url": receiver.url}).raise_for_status()
        api.add("gate", rtsp.url("public-compose"), lines=[LINE.model_dump()])
        wait_for(lambda: api.metric("dave_vehicles_total") and api.metric("dave_crossings_total"), "vehicles")
        yield api


@pytest.fixture(scope="module")
def prometheus(stack):
    with httpx.Client(base_url=f"{stack['prometheus'].url(9090)}/api/v1", trust_env=False) as client:

        def ask(path="query", **params):
            reply = client.get(path, params=params).json()
            assert reply["status"] == "success", (params, reply)
            return reply["data"].get("result", reply["data"]) if isinstance(reply["data"], dict) else reply["data"]

        yield ask


@pytest.fixture(scope="module")
def proxied(stack):
    authority = stack.folder / "caddy/caddy/pki/authorities/local/root.crt"
    wait_for(lambda: "certificate obtained" in stack["caddy"].log, "Caddy's certificate")
    context = ssl.create_default_context(cafile=authority)
    return Api(f"https://localhost:{stack['caddy'].ports[8443]}", stack.secrets["DAVE_API_TOKEN"], context), context


def test_a_vehicle_comes_out_of_either_replica(api, apis):
    with apis[1].socket("/v1/events?kind=vehicle.exited&after=0") as socket:
        vehicle = receive(socket)[0]["vehicle"]
    assert api.http.get(f"/v1/vehicles/{vehicle['id']}/crops/0").content.startswith(b"\xff\xd8")
    assert api.get("/readyz") == {"status": "ok"}


def test_the_system_view_shows_every_process_and_the_servers_disk(api):
    system = api.get("/v1/system")
    working = Counter(worker["kind"] for worker in system["workers"] if worker["state"] == "working")
    assert working == {"api": 2, "ingest": 2, "aln": 2, "recorder": 1, "notifier": 1, "jobs": 1}
    assert sorted(worker["cameras"] for worker in system["workers"] if worker["kind"] == "ingest") == [0, 1]
    assert (system["database"], system["cameras"]["online"]) == ("postgresql", 1)
    assert 0 < system["disk"]["free_bytes"] < system["disk"]["total_bytes"]
    assert system["frames"]["analysed_per_second"] > 0
    assert {each["stage"] for each in system["latency"]} >= {"decode", "ingest", "aln", "recorder", "total"}


def test_every_replica_counts_the_clients_of_all(api, apis):
    with api.socket("/v1/events"), apis[1].socket("/v1/events"), apis[1].socket("/v1/cameras/gate/live"):
        for each in apis:
            wait_for(lambda: each.get("/v1/system")["clients"] == {"events": 2, "live": 1}, "all clients")  # noqa: B023


def test_the_metrics_pass_promtool_and_are_those_of_the_manual_and_the_rules(api):
    text = api.http.get("/metrics").text
    assert run("promtool", "check", "metrics", input=text) == ""
    series = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
    assert len(series) == len(set(series))
    names = set(re.findall(r"# TYPE (\w+)", text))
    assert names == set(re.findall(r"`(dave_\w+)`", (ROOT / "docs/monitoring.md").read_text()))
    assert names >= {name for rule in RULES for name in re.findall(r"dave_\w+", rule["expr"])}
    assert 'route="/v1/cameras"' in text


def test_every_query_of_the_dashboard_returns_data(stack, api, prometheus):
    # The days until the disk is full follow from its past, which a new database does not have.
    with psycopg.connect(
        host="127.0.0.1", port=stack["postgres"].ports[5432], user="dave", password=stack.secrets["POSTGRES_PASSWORD"]
    ) as connection:
        connection.execute("INSERT INTO disk_samples VALUES (%s, 0, 'ok')", [time.time() - 3600])
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", DASHBOARD["templating"]["list"][1]["query"]).groups()
    wait_for(lambda: prometheus(f"label/{label}/values", **{"match[]": metric}) == ["gate"], "the choice of cameras")

    def shows(target):
        query = target["expr"].replace("$__rate_interval", "5m").replace("$camera", "gate")
        named = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
        found = prometheus(query=query)
        return any(math.isfinite(float(each["value"][1])) and named <= each["metric"].keys() for each in found)

    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", []):
            wait_for(lambda: shows(target), f"data in {panel['title']!r} from {target['expr']}")  # noqa: B023
    rules = prometheus("rules")["groups"][0]["rules"]
    assert [rule["health"] for rule in rules] == ["ok"] * len(RULES)


def test_the_proxy_passes_sockets_and_large_uploads_over_tls(api, proxied, clip):
    secure, context = proxied
    with secure.socket(f"/v1/events?after=0&token={secure.token}", additional_headers={}, ssl=context) as socket:
        assert receive(socket)[0]["seq"] == 1
    padding = 100 * 2**20
    padded = [clip.read_bytes(), padding.to_bytes(4) + b"free", bytes(padding - 8)]  # An MP4 box that readers skip.
    upload = secure.http.post("/v1/recordings", params={"name": "road.mp4"}, content=padded).raise_for_status().json()
    secure.add("upload", upload["url"])
    secure.camera("upload", "finished")
    assert secure.get("/v1/vehicles", camera="upload")["items"]


def test_counters_neither_fall_nor_double_when_workers_go_and_a_camera_moves(stack, api, apis, prometheus):
    def counters():
        return {key: value for key, value in api.samples().items() if key[0].endswith(("_total", "_count"))}

    def holder():
        workers = api.get("/v1/system")["workers"]
        return next((each["instance"] for each in workers if each["cameras"]), None)

    before, first = counters(), holder()
    assert next(each for each in stack.containers["ingest"] if first in each.log).stop() == 0
    stack["aln"].kill()
    wait_for(lambda: holder() not in (None, first), "the camera to move")
    frames = api.metric("dave_frames_analysed_total")
    wait_for(lambda: api.metric("dave_frames_analysed_total") > frames, "frames from the other worker")
    after = counters()
    assert [key for key in before if after[key] < before[key]] == []
    for metric in ("dave_frames_analysed_total", "dave_aln_batch_crops_sum"):
        assert {each["value"][1] for each in prometheus(query=f"resets({metric}[5m])")} == {"0"}

    api.http.patch("/v1/cameras/gate", json={"enabled": False})
    wait_for(
        lambda: {each.metric("dave_events_total") for each in apis} == {len(api.everything("/v1/events"))},
        "both replicas to count each event once",
    )


def test_a_deleted_cameras_series_go_away(api, prometheus):
    series = '{__name__=~"dave_.+", camera="gate"}'
    assert prometheus(query=series)
    api.http.delete("/v1/cameras/gate").raise_for_status()
    assert "gate" not in api.http.get("/metrics").text
    wait_for(lambda: not prometheus(query=series), "Prometheus to drop them")


def test_without_its_servers_the_api_says_so_and_workers_are_unhealthy(stack, api):
    assert stack["valkey"].stop() == 0
    assert api.alerts()["DaveDown"]["message"] == "Redis does not answer."
    samples = api.samples()
    assert (samples["dave_backend_up", "redis"], samples["dave_backend_up", "database"]) == (0, 1)
    assert samples["dave_disk_free_bytes",] > 0
    assert [stack[name].is_healthy() for name in ("valkey", "recorder", "api")] == [False, False, True]

    stack["postgres"].kill()
    assert api.alerts()["DaveDown"]["message"] == "The database does not answer."
    assert api.samples()["dave_backend_up", "database"] == 0
    assert not stack["postgres"].is_healthy()


def test_no_log_holds_a_secret_even_when_the_proxy_fails(stack, proxied):
    secure, _ = proxied
    stack["api"].stop()
    assert secure.http.get("/v1/events", params={"token": secure.token}).status_code == 502
    wait_for(lambda: stack["caddy"].log.count('"status":502') == 2, "the error's line, and the request's")
    logs = "".join(container.log for replicas in stack.containers.values() for container in replicas)
    assert [name for name, secret in stack.secrets.items() if secret in logs] == []
