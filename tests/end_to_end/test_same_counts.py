import json
from collections import Counter

from tests.rig.footage import true_crossings
from tests.rig.recordings import annotate_over_rtsp
from tests.rig.service import dave

LINE = ["--line", "0,0.55,1,0.55", "--threads", 1]


def directions(printed):
    return [event["direction"] for event in map(json.loads, printed.splitlines()) if event["kind"] == "line.crossed"]


def test_a_file_and_the_same_file_over_rtsp_give_the_same_counts(rtsp, clip):
    live, filed = directions(annotate_over_rtsp(rtsp, clip, *LINE)), directions(dave("annotate", clip, *LINE).stdout)
    assert Counter(live) == Counter(filed) == true_crossings()
