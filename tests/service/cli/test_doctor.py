import re

import pytest
from tests.rig.service import dave

from dave.pipeline.capacity import Trial


def test_it_names_the_engine_and_the_decoder_and_counts_cameras(clip):
    result = dave("doctor", clip, "--device", "cpu")
    assert result.returncode == 0, result.stderr
    assert re.search(r"engine +ONNX Runtime [\d.]+ on the CPU\ndecoder +FFmpeg \S+ on the CPU", result.stdout)
    assert "640x360 h264 at 10 frames a second" in result.stdout
    assert re.search(r"about \d+ analysing every frame.*\n +about \d+ with max_fps 5", result.stdout)


def test_it_says_why_a_source_cannot_be_timed(tmp_path):
    (notes := tmp_path / "notes.mp4").write_text("hello")
    result = dave("doctor", notes)
    assert (result.returncode, "not a video" in result.stderr) == (1, True)


@pytest.mark.parametrize(("cores", "max_fps", "cameras"), [(2, None, 4), (2, 60, 4), (16, None, 36), (16, 5, 77)])
def test_a_lower_rate_saves_the_analysis_and_not_the_decoding(cores, max_fps, cameras):
    assert Trial(1920, 1080, 30, "h264", False, decoding_ms=3.6, analysis_ms=6.4).cameras(cores, max_fps) == cameras
