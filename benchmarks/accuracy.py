"""Tracks and counts on the evaluation clips, at the defaults.

    python -m benchmarks.accuracy FOLDER [PART]... [--models DIR] [--pictures DIR]

A part is counts, rtsp, tracks or verification. `dave evaluate` scores the networks on pictures.
FOLDER holds `data/` and the scorers in `tools/`, neither of which is ours to distribute. Scoring tracks needs
trackeval. `rtsp` runs in real time and only when it is named. `--pictures` gets all that passed each counting
line, and the doubtful verdicts, to check by eye. The exit status says whether the targets are met.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from tests.rig.recordings import annotate_over_rtsp
from tests.rig.rtsp import MEDIAMTX, RtspServer
from tests.rig.service import dave

from benchmarks.crossings import Truth, crossings, draw_slits, line_options, tally, tell, thinned_crossings
from benchmarks.verification import draw_sheet, judge
from dave import Models

TARGET_HOTA, TARGET_IDF1, TARGET_SWITCHES = 0.56, 0.70, 18
TARGET_LOST = 0.01
TARGET_ERROR, TARGET_THINNED_ERROR = 2, 5


class Evaluation:
    def __init__(self, folder: Path, scratch: Path, models: Path | None, pictures: Path | None) -> None:
        self._models, self._pictures = models, pictures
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

    def _clips(self) -> dict[Path, list[Truth]]:
        clips = defaultdict(list)
        for truth in json.loads((self._data / "video" / "counts.json").read_text()):
            clips[self._data / "video" / truth["video"]].append(truth)
        return clips

    def counts(self) -> None:
        """Then with only every third frame, starting from each of the first three."""
        errors = Counter[str]()
        for clip, truths in self._clips().items():
            whole = crossings(self._dave("annotate", clip, *line_options(truths)))
            errors["every frame"] += tell(f"{clip.name}, every frame", whole, truths)
            for first in range(3):
                thinned, name = thinned_crossings(clip, truths, self._models, first), f"every third from {first}"
                errors[name] += tell(f"{clip.name}, {name}", thinned, truths, beside=whole)
            if self._pictures:
                draw_slits(clip, truths, whole, self._pictures)
        total = sum(truth["forward"] + truth["backward"] for truths in self._clips().values() for truth in truths)
        for name, error in errors.items():
            print(f"summed error {error} of {total}, {name}")
            if error > (target := TARGET_ERROR if name == "every frame" else TARGET_THINNED_ERROR):
                self.misses.append(f"the counting error with {name} is over {target}")
        print()

    def rtsp(self) -> None:
        if not MEDIAMTX:
            sys.exit("needs mediamtx on the PATH; conda-forge has it")
        with closing(RtspServer(self._scratch)) as server:
            for clip, truths in self._clips().items():
                filed = crossings(self._dave("annotate", clip, *line_options(truths)))
                live = crossings(annotate_over_rtsp(server, clip, *line_options(truths), *self._options))
                tell(f"{clip.name}, as a file", filed, truths)
                tell(f"{clip.name}, over RTSP", live, truths)
                if tally(live) != tally(filed):
                    self.misses.append(f"{clip.name} counts differently over RTSP")
        print()

    def tracks(self) -> None:
        for clip in sorted((self._data / "tracking").glob("*.mp4")):
            self._dave("annotate", clip, "--tracks", self._scratch / f"{clip.stem}.txt")
        _, hota, _, idf1, _, _, _, switches = self._score(
            "score_tracks.py", self._data / "tracking", self._scratch
        ).split()[-8:]
        if float(hota) <= TARGET_HOTA or float(idf1) <= TARGET_IDF1 or int(switches) > TARGET_SWITCHES:
            self.misses.append(f"tracks miss HOTA {TARGET_HOTA}, IDF1 {TARGET_IDF1} or {TARGET_SWITCHES} switches")

    def verification(self) -> None:
        clips = [judge(clip, Models(self._models)) for clip in sorted((self._data / "tracking").glob("*.mp4"))]
        unlabelled, lost = ([view for clip in clips for view in getattr(clip, name)] for name in ("unlabelled", "lost"))
        verified, tracked = sum(clip.verified for clip in clips), sum(clip.tracked for clip in clips)
        print(f"verification loses {len(lost)} of the {tracked} labelled vehicles that were tracked")
        print(f"{len(unlabelled)} of {verified} verified vehicles have no label; --pictures shows which are false\n")
        if self._pictures:
            draw_sheet(unlabelled, self._pictures / "unlabelled.png")
            draw_sheet(lost, self._pictures / "lost.png")
        if len(lost) >= TARGET_LOST * tracked:
            self.misses.append(f"verification loses {TARGET_LOST:.0%} or more")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["counts", "tracks", "verification"])
    parser.add_argument("--models", type=Path)
    parser.add_argument("--pictures", type=Path)
    options = parser.parse_args()
    if options.pictures:
        options.pictures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        evaluation = Evaluation(options.folder, Path(scratch), options.models, options.pictures)
        for part in options.parts:
            getattr(evaluation, part)()
    sys.exit("; ".join(evaluation.misses) or 0)


if __name__ == "__main__":
    main()
