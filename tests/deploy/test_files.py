"""What cannot run here is checked with its own tools."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from tests.rig import compose
from tests.rig.tools import ROOT, run, tool

from dave.bus.bus import Bus
from dave.schema.report import WORKERS
from dave.schema.settings import Settings

DEPLOY = ROOT / "deploy"
SETTINGS = {f"DAVE_{name.upper()}" for name in Settings.model_fields}


@pytest.fixture
def env_file(tmp_path):
    compose.new_secrets(tmp_path)
    return tmp_path / ".env"


def test_the_alert_rules_pass_their_tests_and_each_has_one():
    run("promtool", "test", "rules", DEPLOY / "prometheus/alerts.test.yml")
    rules = set(re.findall(r"alert: (\w+)", (DEPLOY / "prometheus/alerts.yml").read_text()))
    assert rules == set(re.findall(r"alertname: (\w+)", (DEPLOY / "prometheus/alerts.test.yml").read_text()))
    assert rules == set(re.findall(r"`(Dave\w+)`", (ROOT / "docs/monitoring.md").read_text()))
    assert rules > set(re.findall(r'"(Dave\w+)"', (ROOT / "service/dave/api/alerts.py").read_text()))


def test_the_dockerfile_passes_hadolint_and_sets_real_settings():
    run("hadolint", "Dockerfile")
    assert set(re.findall(r"DAVE_\w+", (ROOT / "Dockerfile").read_text())) < SETTINGS


def test_secrets_are_new_each_time_private_and_never_overwritten(tmp_path):
    secrets = compose.new_secrets(tmp_path)
    assert len({value for value in secrets.values() if len(value) == 48}) == len(secrets)
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    with pytest.raises(subprocess.CalledProcessError):
        compose.new_secrets(tmp_path)
    assert secrets["POSTGRES_PASSWORD"] in (tmp_path / ".env").read_text()


def test_compose_has_a_default_for_no_secret(env_file):
    lines = env_file.read_text().splitlines()
    for line in lines:
        env_file.write_text("\n".join(other for other in lines if other != line))
        with pytest.raises(
            AssertionError, match=f"{line.partition('=')[0]} is missing a value: run deploy/new-secrets"
        ):
            compose.config(env_file)


def test_compose_checks_every_service_and_publishes_only_to_this_machine(env_file):
    services = compose.config(env_file)["services"]
    assert all(service["healthcheck"]["test"] for service in services.values())
    published = {name: port["host_ip"] for name, service in services.items() for port in service.get("ports", [])}
    assert published == {"api": "127.0.0.1", "grafana": "127.0.0.1"}
    assert {name for each in services.values() for name in each.get("environment", {}) if "DAVE_" in name} < SETTINGS


def test_the_gpu_override_builds_the_cuda_target_for_those_that_get_a_gpu(env_file):
    services = compose.config(env_file, "gpu", "tls")["services"]
    built = {each["image"]: each["build"]["target"] for each in services.values() if "build" in each}
    targets = {name: built[services[name]["image"]] for name in ("api", *WORKERS)}
    with_gpu = {name for name, each in services.items() if "deploy" in each}
    assert with_gpu == {name for name in targets if targets[name] == "cuda"} == {"ingest", "aln", "jobs"}
    assert set(built.values()) <= set(re.findall(r" AS (\w+)\n", (ROOT / "Dockerfile").read_text()))


def test_grafana_is_pointed_at_the_dashboard_and_at_prometheus(env_file):
    services, provisioning = compose.config(env_file)["services"], DEPLOY / "grafana/provisioning"
    mounts = {mount["target"]: Path(mount["source"]) for mount in services["grafana"]["volumes"]}
    assert mounts["/etc/grafana/provisioning"] == provisioning
    folder = yaml.safe_load((provisioning / "dashboards/dave.yml").read_text())["providers"][0]["options"]["path"]
    assert json.loads((mounts[folder] / "dave.json").read_text())["panels"]
    url = yaml.safe_load((provisioning / "datasources/prometheus.yml").read_text())["datasources"][0]["url"]
    assert f"--web.listen-address={url.removeprefix('http://prometheus')}" in services["prometheus"]["command"]


def test_the_manifests_fit_the_schemas_and_run_what_compose_runs(tmp_path, env_file):
    site = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "site")
    (site / "kustomization.yaml").write_text((site / "kustomization.yaml").read_text().replace("# - comp", "- comp"))
    (tmp_path / "all.yaml").write_text(text := run("kustomize", "build", site))
    objects = {
        (each["kind"], each["metadata"]["name"]): each["spec"] for each in yaml.safe_load_all(text) if "spec" in each
    }
    verdicts = run("kubernetes-validate", "--strict", tmp_path / "all.yaml").splitlines()
    assert len(verdicts) == text.count("\nkind:")
    assert all(" passed " in verdict or "keda.sh" in verdict for verdict in verdicts)  # It has no schemas for KEDA.

    services = compose.config(env_file)["services"]
    for name in ("api", *WORKERS):
        (container,) = objects["Deployment", name]["template"]["spec"]["containers"]
        assert container["args"] == services[name]["command"]
        port, path = container["ports"][0]["containerPort"], container["readinessProbe"]["httpGet"]["path"]
        assert services[name]["healthcheck"]["test"][-1].endswith(f":{port}{path}")
        assert container["livenessProbe"]
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        on_gpu = container["resources"]["limits"].get("nvidia.com/gpu") == 1
        assert on_gpu == container["image"].endswith(":cuda") == (name == "ingest")
    assert set(re.findall(r"DAVE_\w+", text)) < SETTINGS
    assert set(re.findall(r"key: ([A-Z_]+)\n", text)) < set(re.findall(r"(\w+)=", env_file.read_text()))
    assert objects["ScaledObject", "aln"]["triggers"][0]["metadata"]["stream"] == Bus("redis://").candidates.key


def test_the_systemd_unit_is_sound(tmp_path):
    unit = (DEPLOY / "systemd/dave.service").read_text()
    (tmp_path / "dave.service").write_text(unit.replace("/opt/dave/bin/dave", tool("dave")))
    assert "dave.service" not in run("systemd-analyze", "verify", tmp_path / "dave.service")
