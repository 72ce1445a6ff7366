"""The results of `python -m benchmarks.paper` as Markdown tables, beside the paper's, and as a chart.

python -m benchmarks.paper.tables OUTPUT/results.jsonl CHART.png
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

Results = dict[str, dict[str, Any]]
TASKS = ("verify", "pose", "color", "type")
PUBLISHED = {
    "single-task": (98.73, 96.94, 78.33, 60.37),
    "multi-task": (99.45, 98.03, 79.25, 69.64),
    "single-task features, SVM": (99.11, 97.12, 78.06, 60.86),
    "multi-task features, SVM": (99.36, 98.10, 79.19, 69.86),
    "28 px": (90.45, 83.49, 49.73, 37.52),
    "56 px": (98.12, 91.33, 66.14, 52.02),
    "112 px": (99.37, 96.56, 80.31, 63.41),
    "224 px": (99.45, 98.03, 79.25, 69.64),
    "FVPN, 4 layers": (95.96, 81.21, 65.12, 27.26),
    "AlexNet, 8 layers": (99.51, 95.76, 77.90, 66.01),
    "GoogLeNet, 22 layers": (99.45, 98.03, 79.25, 69.04),
}
"""Table III, with 12 types."""


def read(path: Path) -> Results:
    results: Results = defaultdict(dict)
    for line in map(json.loads, path.read_text().splitlines()):
        results[line.pop("name")] |= line
    return results


def look_up(results: Results, *keys: str) -> Any:
    """None where a run did not get that far."""
    found: Any = results
    for key in keys:
        found = (found or {}).get(key)
    return found


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def detection(results: Results) -> None:
    def seeds(run: str, *keys: str) -> str:
        return ", ".join(percent(look_up(results, f"{run} {seed}", *keys)) for seed in (0, 1))

    rows = []
    for label, run, boxes, published in (
        ("without knowledge guidance", "unguided", "regressed", (55.7, 60.3)),
        ("without box regression", "guided", "coarse", (57.0, 60.8)),
        ("FVPN", "guided", "regressed", (61.9, 65.1)),
        ("FVPN, verified", "guided", None, (63.0, 66.4)),
        ("regression within the coarse box", "guided", "regressed in coarse", ("", "")),
    ):
        places = [(test, boxes) if boxes else (f"{test} verified",) for test in ("dev", "voc")]
        rows.append([label, *(seeds(run, *place, ap) for place in places for ap in ("ap70", "ap50")), *published])
    table(["", "dev AP70", "dev AP50", "VOC AP70", "VOC AP50", "paper: UTS AP70", "paper: VOC AP70"], rows)
    print("VOC boxes:", look_up(results, "guided 0", "voc", "regressed", "verdicts"), "speed:", results["speed"], "\n")


def attributes(results: Results) -> None:
    places = [
        lambda task: (f"only {task}", "accuracy", task),
        lambda task: ("multi-task", "accuracy", task),
        lambda task: (f"only {task}", f"svm {task}"),
        lambda task: ("multi-task", f"svm {task}"),
        *(lambda task, size=size: ("sizes", size, task) for size in ("28", "56", "112", "accuracy")),
        *(lambda task, run=run: (run, "accuracy", task) for run in ("fvpn", "alexnet", "googlenet")),
    ]
    rows = []
    for (label, published), place in zip(PUBLISHED.items(), places, strict=True):
        ours = (percent(look_up(results, *place(task))) for task in TASKS)
        rows.append([label, *(f"{a} ({b:.1f})" for a, b in zip(ours, published, strict=True))])
    table(["ours (paper)", *TASKS], rows)
    for name, poses in results["multi-task"].get("type_by_pose", {}).items():
        table([name, *poses], [["type", *(f"{right / max(of, 1):.0%} of {of}" for right, of in poses.values())]])
    for run in ("make and model", "multi-task"):
        print(run, results[run].get("accuracy"), results[run].get("retrieval"))


def chart(results: Results) -> Figure:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    classes, boxes, curves = figure.subplots(1, 3)
    for run, color in (("guided", "C0"), ("unguided", "C1")):
        for seed in (0, 1):
            found, style = results[f"{run} {seed}"], {"color": color, "label": None if seed else run, "linewidth": 1}
            for axes, term in ((classes, "class"), (boxes, "box")):
                losses = look_up(found, "losses", term) or []
                axes.plot(np.linspace(0, found.get("steps", 0), len(losses) + 1)[1:], losses, **style)
                axes.set(title=f"{term} term of equation 1", xlabel="step")
            precisions = look_up(found, "dev", "regressed", "curve70") or []
            curves.plot(np.linspace(0, 1, len(precisions)), precisions, **style)
    curves.set(title="dev cameras, IoU 0.7", xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1))
    classes.legend()
    return figure


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    found = read(Path(sys.argv[1]))
    table(["run", "steps", "error"], [(n, r.get("steps", ""), r.get("error", "")) for n, r in found.items()])
    detection(found)
    attributes(found)
    chart(found).savefig(sys.argv[2], dpi=90)
