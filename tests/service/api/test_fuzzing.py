"""A short run of `python -m benchmarks.fuzzing`."""

import pytest
from tests.rig.api import site_without_workers
from tests.rig.fuzzing import fuzz, generate


@pytest.fixture(scope="module")
def generated():
    return generate(examples=2, seed=0)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_generated_requests_cause_no_server_error(request, tmp_path, generated, kind):
    location = request.getfixturevalue("postgres").new_database(migrated=True) if kind == "postgres" else None
    with site_without_workers(tmp_path, location) as site:
        statuses, failures = fuzz(site, api := site.api(), generated, seed=0)
    assert failures == [], api.log
    assert min(statuses[200], statuses[404], statuses[422]) > 20
