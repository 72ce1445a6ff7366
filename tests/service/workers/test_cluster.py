"""`dave worker` and `dave api`, on a real Valkey and PostgreSQL."""

from dataclasses import replace

from benchmarks import chaos
from tests.rig.cluster import Cluster
from tests.rig.entries import report, seen
from tests.rig.service import dave
from tests.rig.valkey import ValkeyServer
from tests.rig.waiting import wait_for


def test_a_few_faults_lose_and_double_nothing_and_the_audit_would_tell(tmp_path, clip, rtsp, postgres):
    faults = ["kill ingest", "kill recorder process", "kill aln process", "lose leases", "kill api"]
    complaints, figures, recoveries, audit = chaos.run(
        tmp_path, clip, rtsp, postgres, None, faults=len(faults), seed=0, only=faults, cameras=1
    )
    assert complaints == []
    assert (figures["events"] > 40, len(recoveries["killed"]), figures["subscriber's connections"]) == (True, 1, 2)
    assert "1 events lost" in next(replace(audit, events=audit.events[:-1]).log())
    assert "1 events extra" in next(replace(audit, events=[*audit.events, audit.events[5]]).log())
    assert "1 messages lost" in next(audit.subscriber(audit.events[1:]))


def test_a_worker_waits_for_redis_tells_of_its_health_and_signs_off(tmp_path, postgres):
    with (
        ValkeyServer(tmp_path / "valkey") as valkey,
        Cluster(tmp_path, valkey.url, postgres.new_database(migrated=True)) as cluster,
    ):
        valkey.kill()
        worker = cluster.start("notifier")
        wait_for(lambda: "will keep trying" in worker.log, "a word on Redis")
        valkey.start()
        pid = worker.ready().child("dave notifier").pid
        assert [worker.probe(path).status_code for path in ("/healthz", "/readyz", "/other")] == [200, 200, 404]
        valkey.kill()
        assert (worker.probe("/healthz").status_code, worker.probe("/readyz").status_code) == (200, 503)
        valkey.start()
        wait_for(lambda: worker.probe("/readyz").is_success, "it to be ready again")
        assert worker.child("dave notifier").pid == pid
        worker.drain()
        assert (worker.log.endswith("exit: 0\n"), cluster.bus.workers()) == (True, [])


def test_a_crop_that_crashes_the_aln_is_set_aside_and_all_else_goes_on(tmp_path, postgres):
    with (
        ValkeyServer(tmp_path / "valkey") as valkey,
        Cluster(tmp_path, valkey.url, postgres.new_database(migrated=True)) as cluster,
    ):
        cluster.start("aln").ready()
        entries = [seen(0, 1, "vehicle.exited").entry, report(1, "ended").entry]  # Its crop is no JPEG.
        cluster.bus.candidates.put(entries[:1])
        wait_for(lambda: "stopped with status 1" in cluster.logs, "the first failure")
        cluster.bus.candidates.put(entries[1:])
        wait_for(lambda: cluster.bus.depths() == {"candidates": 0, "observations": 2}, "both to pass")
        passed = [each.item.entry for each in cluster.bus.observations.read(limit=9, wait_seconds=1)]
        assert sorted(passed, key=lambda entry: entry.number) == [
            entries[0].model_copy(update={"crops": []}),
            entries[1],
        ]
        assert list(valkey.added("dave:set-aside")) == [entries[0].model_dump_json().encode()]


def test_a_worker_with_a_database_of_its_own_is_refused(tmp_path):
    done = dave("worker", "recorder", cwd=tmp_path, env={"DAVE_REDIS_URL": "unix:///nowhere"})
    assert (done.returncode, done.stderr.count("\n"), "set DAVE_DATABASE_URL" in done.stderr) == (1, 1, True)
