"""The paper's experiments, all at once on one GPU, within a time limit.

    python -m benchmarks.paper DATA OUTPUT [detection|tasks|depth|preset]... [--seconds 240]

DATA is laid out as docs/training.md describes, with detection/dev.json, detection/voc2007-test.json and
attributes/dev.csv to score on. Each result is added to OUTPUT/results.jsonl as soon as it is known, and
`python -m benchmarks.paper.tables` prints them.
"""

import argparse
import os
import signal
import time
from pathlib import Path

EXPERIMENTS = ("detection", "tasks", "depth", "preset")


def main() -> None:
    started = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS)
    parser.add_argument("--seconds", type=float, default=240, help="for everything, start-up included")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--smoke", action="store_true", help="a few steps on a few pictures, to try the code")
    options = parser.parse_args()
    if unknown := set(options.experiments) - set(EXPERIMENTS):
        parser.error(f"unknown experiment {unknown.pop()}; choose from {', '.join(EXPERIMENTS)}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

    # Imported once, before any fork. No process that forks may touch CUDA.
    from benchmarks.paper import attributes, detection
    from benchmarks.paper.runs import Bench, fork

    bench = Bench(options.data, options.output, options.device, started, options.seconds, options.smoke)
    options.output.mkdir(parents=True, exist_ok=True)
    bench.record("start", seconds=options.seconds)

    def lead(module: object) -> None:
        os.setpgid(0, 0)
        module.run(bench, options.experiments)

    leaders = [fork(bench, module.__name__, lead, module) for module in (detection, attributes)]
    late = []
    try:
        for leader in leaders:
            leader.join(max(0, bench.at(1) - time.monotonic()))
    finally:
        for leader in leaders:
            if leader.is_alive():
                late.append(leader.name)
                os.killpg(leader.pid, signal.SIGKILL)
    bench.record("end", cut_short=late)
    raise SystemExit(1 if late or any(leader.exitcode for leader in leaders) else 0)


if __name__ == "__main__":
    main()
