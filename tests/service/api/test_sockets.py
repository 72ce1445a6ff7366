import base64
import socket as sockets

import pytest
from tests.rig.service import receive
from tests.rig.waiting import wait_for
from websockets.exceptions import InvalidStatus

from dave_models.pictures import decode_picture


def test_a_client_resumes_after_its_last_seq_with_its_filters(service):
    expected = service.everything("/v1/events", camera="road", kind="vehicle.exited")
    with service.socket("/v1/events?camera=road&kind=vehicle.exited&color=&after=0") as socket:
        first = receive(socket, 4)
    path = f"/v1/events?camera=road&kind=vehicle.exited&after={first[-1]['seq']}&token={service.token}"
    with service.socket(path, additional_headers={}) as socket:
        assert first + receive(socket, len(expected) - 4) == expected
    assert service.log.count(service.token) == 1


def test_without_a_cursor_only_new_events_come_and_their_vehicles_can_be_fetched(service, demo):
    head = service.get("/v1/events", order="newest", limit=1)["items"][0]["seq"]
    with service.socket("/v1/events?kind=vehicle.entered") as socket:
        (event,) = receive(socket)
        assert event["seq"] > head
        assert event["simulated"]
        assert service.get(f"/v1/vehicles/{event['vehicle']['id']}")["camera"] == "demo-0"
        assert service.metric("dave_event_subscribers") == 1
    wait_for(lambda: service.metric("dave_event_subscribers") == 0, "the client to be forgotten")


@pytest.mark.parametrize(
    ("path", "options", "status"),
    [
        ("/v1/events", {"additional_headers": {}}, 401),
        ("/v1/cameras/road/live?token=wrong", {"additional_headers": {}}, 401),
        ("/v1/events?color=teal", {}, 422),
        ("/v1/events?after=999999", {}, 422),
        ("/v1/cameras/nowhere/live", {}, 404),
    ],
)
def test_a_bad_subscription_is_refused_with_a_reason(service, path, options, status):
    logged = len(service.log)
    with pytest.raises(InvalidStatus) as caught, service.socket(path, **options):
        pass
    assert caught.value.response.status_code == status
    assert b"detail" in caught.value.response.body
    assert "ERROR" not in service.log[logged:].replace("ERROR camera", "")


def test_a_client_that_does_not_read_holds_nobody_up(service, demo):
    narrow = sockets.socket()
    narrow.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 1024)
    narrow.connect(("127.0.0.1", int(service.url.rpartition(":")[2])))
    path = "/v1/cameras/demo-0/live"
    with service.socket(f"{path}?previews=true", sock=narrow, max_queue=1, close_timeout=0):
        with service.socket(f"{path}?previews=true") as socket:
            frames, volume = [], 0
            while volume < 5e6:  # More than the kernel will buffer for the stalled client.
                frames += receive(socket)
                volume += len(frames[-1]["preview"] or "")
        assert decode_picture(base64.b64decode(frames[-1]["preview"])).shape == (540, 960, 3)
        with service.socket(path) as socket:
            (plain,) = receive(socket)
    assert plain["preview"] is None
    assert plain["frame"] > frames[-1]["frame"]
    verified = {vehicle["id"] for vehicle in service.everything("/v1/vehicles", camera="demo-0")}
    assert len(verified & {box["id"] for frame in frames for box in frame["vehicles"]}) > 3
