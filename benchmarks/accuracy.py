"""Accuracy on the evaluation sets, at the defaults, through the commands that users run.

    python -m benchmarks.accuracy FOLDER [detection|attributes|counts|tracks]... [--models DIR]

FOLDER holds `data/` and the scorers in `tools/`, neither of which is ours to distribute. Scoring tracks needs
trackeval. The exit status says whether the targets are met.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.rig.service import dave

from dave.pipeline.fusion import MIN_CONFIDENCE, VERIFIED
from dave_models.labels import ATTRIBUTES, category_of

TARGET_AP50 = 0.72


class Evaluation:
    def __init__(self, folder: Path, scratch: Path, models: Path | None) -> None:
        self._data, self._tools, self._scratch = folder / "data", folder / "tools", scratch
        self._options = ["--threads", 1, *(["--models", models] if models else [])]
        self.misses: list[str] = []

    def _dave(self, *arguments: object) -> str:
        if (done := dave(*arguments, *self._options)).returncode:
            sys.exit(done.stderr)
        return str(done.stdout)

    def _score(self, tool: str, *paths: Path) -> str:
        report = subprocess.check_output([sys.executable, self._tools / tool, *paths], text=True)
        print(report)
        return report

    def detection(self) -> None:
        for name in ("dev.json", "voc2007-test.json"):
            truth, found = self._data / "detection" / name, self._scratch / name
            self._dave("detect", truth, "--output", found)
            report = self._score("score_detections.py", truth, found)
            if name == "dev.json" and float(report.split()[-3]) < TARGET_AP50:
                self.misses.append(f"AP50 is under {TARGET_AP50}")

    def attributes(self) -> None:
        folder, output = self._data / "attributes", self._scratch / "attributes.csv"
        truth = list(csv.DictReader((folder / "dev.csv").read_text().splitlines()))
        self._dave("classify", *(folder / row["file"] for row in truth), "--min-confidence", 0, "--output", output)
        pairs = list(zip(truth, csv.DictReader(output.read_text().splitlines()), strict=True))
        print("attribute  crops  commonest  best guess  answered  right of those")
        for row in truth:
            row["category"] = category_of(row["type"])
        for name in ATTRIBUTES:
            known = [(row[name], guess[name], float(guess[f"{name}_confidence"])) for row, guess in pairs if row[name]]
            baseline = max(Counter(label for label, *_ in known).values()) / len(known)
            right = sum(label == guess for label, guess, _ in known) / len(known)
            given = [label == guess for label, guess, confidence in known if confidence >= MIN_CONFIDENCE]
            answered, precise = len(given) / len(known), sum(given) / max(len(given), 1)
            print(f"{name:9} {len(known):6} {baseline:10.0%} {right:11.0%} {answered:9.0%} {precise:15.0%}")
            if right <= baseline:
                self.misses.append(f"{name} is no better than its commonest label")
        verified = sum(float(guess["vehicle_confidence"]) >= VERIFIED for _, guess in pairs)
        print(f"verified {verified} of {len(pairs)}\n")

    def counts(self) -> None:
        error = total = 0
        for truth in json.loads((self._data / "video" / "counts.json").read_text()):
            line = ",".join(str(value) for point in truth["line"] for value in point)
            events = map(
                json.loads, self._dave("annotate", self._data / "video" / truth["video"], "--line", line).splitlines()
            )
            counted = Counter(event["direction"] for event in events)
            print(
                truth["video"], *(f"{way} {counted[way]} of {truth[way]}" for way in ("forward", "backward")), sep=", "
            )
            error += sum(abs(counted[way] - truth[way]) for way in ("forward", "backward"))
            total += truth["forward"] + truth["backward"]
        print(f"summed error {error} of {total}\n")

    def tracks(self) -> None:
        for clip in sorted((self._data / "tracking").glob("*.mp4")):
            self._dave("annotate", clip, "--tracks", self._scratch / f"{clip.stem}.txt")
        self._score("score_tracks.py", self._data / "tracking", self._scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["detection", "attributes", "counts", "tracks"])
    parser.add_argument("--models", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        evaluation = Evaluation(options.folder, Path(scratch), options.models)
        for part in options.parts:
            getattr(evaluation, part)()
    sys.exit("; ".join(evaluation.misses) or 0)


if __name__ == "__main__":
    main()
