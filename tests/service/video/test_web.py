"""Cameras that are web servers."""

import base64
import hashlib
import re
import time
from itertools import count, islice
from urllib.parse import quote

import numpy as np
import pytest
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from tests.rig.footage import TIMES
from tests.rig.recordings import remux
from tests.rig.web import web_server

from dave.schema import address
from dave.video.bursts import gather_bursts
from dave.video.errors import CameraAuthError, SourceError
from dave.video.reception import Reception
from dave.video.source import open_source
from dave_models.pictures import encode_jpeg

PASSWORD = "p@#%/: é"


def jpeg(number):
    return encode_jpeg(np.full((48, 64, 3), 20 * number % 256, np.uint8))


def shade(frame):
    return round(frame.picture.to_bgr().mean() / 20)


def read(url, frames=None, **rates):
    with open_source(url, reception=Reception(**{"poll_seconds": 0.02} | rates)) as source:
        return list(islice(source, frames))


def serving(*answers):
    left = iter(answers)
    return Route("/now", lambda _: Response(body := next(left), 200 if body else 503, media_type="image/jpeg"))


def test_only_a_picture_that_is_new_is_a_frame(tmp_path):
    relabelled, half_written = jpeg(1) + b"comment", jpeg(2)[:-40]
    with web_server(
        tmp_path, serving(jpeg(1), jpeg(1), relabelled, half_written, b"", jpeg(2), jpeg(1), jpeg(3))
    ) as url:
        frames = read(f"{url}/now", 3)
    assert [(frame.number, shade(frame), frame.alone) for frame in frames] == [(n, n + 1, False) for n in range(3)]


def test_it_is_asked_no_more_often_than_was_set_and_sends_no_picture_twice(tmp_path):
    asked = []

    def camera(request):
        asked.append((time.monotonic(), known := request.headers.get("if-none-match")))
        tag = f'"{len(asked) // 3}"'
        body = None if known == tag else jpeg(len(asked) // 3)
        return Response(body, 200 if body else 304, {"etag": tag}, "image/jpeg")

    with web_server(tmp_path, Route("/now", camera)) as url:
        assert [shade(frame) for frame in read(f"{url}/now", 3, poll_seconds=0.1)] == [0, 1, 2]
    assert [tag for _, tag in asked[2:]] == ['"0"', '"1"', '"1"', '"1"']
    assert asked[-1][0] - asked[0][0] >= 0.5


def test_a_picture_that_no_other_follows_soon_is_alone(tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg(1))
    with web_server(tmp_path) as url:
        assert read(f"{url}/a.jpg", 1, poll_seconds=60)[0].alone
        assert len(list(gather_bursts(f"{url}/a.jpg", watch_seconds=0.1))) == 1  # It waits for no second one.


def is_basic(request):
    return request.headers.get("authorization") == "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()


def is_digest(request):
    def md5(*parts):
        return hashlib.md5(":".join(map(str, parts)).encode()).hexdigest()

    said = dict(re.findall(r'(\w+)="?([^",]*)', request.headers.get("authorization", "")))
    middle = "n", said.get("nc"), said.get("cnonce"), "auth"
    return said.get("response") == md5(md5("me", "r", PASSWORD), *middle, md5("GET", request.url.path))


@pytest.mark.parametrize("kind", ["picture", "mjpeg"])
@pytest.mark.parametrize(
    ("challenge", "is_known"), [('Basic realm="r"', is_basic), ('Digest realm="r", nonce="n", qop="auth"', is_digest)]
)
def test_logins_work_with_any_password(tmp_path, kind, challenge, is_known):
    numbers = count()

    def camera(request):
        if not is_known(request):
            return Response(None, 401, {"www-authenticate": challenge})
        if kind == "picture":
            return Response(jpeg(next(numbers)), media_type="image/jpeg")
        parts = b"".join(b"--a\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg(n) + b"\r\n" for n in range(5))
        return Response(parts, media_type="multipart/x-mixed-replace;boundary=a")

    with web_server(tmp_path, Route("/old", lambda _: RedirectResponse("/now")), Route("/now", camera)) as url:
        for source in (address.with_login(url, "me", PASSWORD), url.replace("//", f"//me:{quote(PASSWORD, '')}@")):
            assert len(read(f"{source}/old", 2)) == 2
        with pytest.raises(CameraAuthError):
            read(address.with_login(f"{url}/now", "me", "hunter2"), 1)


@pytest.mark.parametrize(
    "options",
    [{"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}, {"hls_key_info_file": "key.txt"}],
    ids=["fmp4", "byte ranges", "encrypted"],
)
def test_hls_is_read_whole_from_its_best_variant_wherever_that_has_moved(tmp_path, clip, options, monkeypatch):
    (folder := tmp_path / "moved").mkdir()
    monkeypatch.chdir(folder)
    (folder / "key.txt").write_text("a.key\na.key\n")
    (folder / "a.key").write_bytes(bytes(range(16)))
    remux(clip, folder / "a.m3u8", hls_list_size="0", **options)
    variants = ["#EXT-X-STREAM-INF:BANDWIDTH=9", "poor.m3u8", '#EXT-X-STREAM-INF:CODECS="a,b",BANDWIDTH=10', "best"]
    (tmp_path / "all.m3u8").write_text("\r\n".join(["#EXTM3U", *variants]))
    with web_server(tmp_path, Route("/best", lambda _: RedirectResponse("/moved/a.m3u8"))) as url:
        assert len(read(f"{url}/all.m3u8")) == len(TIMES)


@pytest.mark.parametrize(
    "answer",
    [
        "{url}",
        "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{url}",
        "#EXTM3U\n#EXTINF:1,\n{url}",
        "#EXTM3U\n#EXTINF:1,\n/elsewhere",
        '#EXTM3U\n#EXT-X-MAP:URI="{url}"\n#EXTINF:1,\na.ts',
        '#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="{url}"\n#EXTINF:1,\na.ts',
    ],
    ids=["redirect", "variant", "segment", "redirected segment", "header", "key"],
)
def test_nothing_leads_to_a_link_local_host(tmp_path, monkeypatch, answer):
    """A second server of our own stands in for one."""
    monkeypatch.setattr(address, "_is_link_local", lambda host: str(host) == "127.0.0.2")
    asked = []
    with web_server(
        tmp_path, Route("/a.ts", lambda request: asked.append(request) or Response()), host="127.0.0.2"
    ) as far:
        text = answer.format(url=f"{far}/a.ts") + "\n#EXT-X-ENDLIST" * ("#EXTINF" in answer)
        start = Route("/start", lambda _: PlainTextResponse(text) if "#" in text else RedirectResponse(text))
        with web_server(tmp_path, start, Route("/elsewhere", lambda _: RedirectResponse(f"{far}/a.ts"))) as url:
            for source in (f"{url}/start", far, far.replace("http", "rtsp")):
                with pytest.raises(SourceError, match="link-local"):
                    read(source, 1)
            monkeypatch.setattr("dave.video.web.check_host", lambda *_: None)  # As if its name had resolved elsewhere.
            with pytest.raises(SourceError, match="link-local"):
                read(f"{url}/start", 1)
    assert not asked


def test_ffmpeg_follows_no_redirect_that_was_not_checked(tmp_path, clip):
    remux(clip, tmp_path / "a.ts")
    answers = iter([Response(b"\x47" * 188), RedirectResponse("/a.ts")])
    with web_server(tmp_path, Route("/sly", lambda _: next(answers))) as url, pytest.raises(SourceError):
        read(f"{url}/sly", 1)


def test_a_login_goes_to_no_other_host(tmp_path):
    heard = []

    def picture(request):
        heard.append(request.headers.get("authorization"))
        return Response(jpeg(len(heard)), media_type="image/jpeg")

    with web_server(tmp_path, Route("/now", picture), host="127.0.0.2") as far:
        guard = Route("/now", lambda request: RedirectResponse(f"{far}/now", 302 if is_basic(request) else 401))
        with web_server(tmp_path, guard) as url:
            read(address.with_login(f"{url}/now", "me", PASSWORD), 2)
    assert heard == [None, None]
