import pytest
from benchmarks.soak import compare

STEADY = {"memory_mb": 900, "threads": 20, "open_files": 300, "latency_ms": 20, "cpu_ms_per_frame": 9, "load": 1}


@pytest.mark.parametrize("leaking", [None, "memory_mb", "threads", "open_files", "latency_ms"])
def test_the_verdict_of_a_soak_names_what_has_grown(leaking):
    samples = [
        {name: value + number / 2 * (name == leaking) for name, value in STEADY.items()} for number in range(120)
    ]
    assert [name for name, *_, flat in compare(samples) if not flat] == [leaking] * bool(leaking)
