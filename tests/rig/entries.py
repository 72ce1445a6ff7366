"""Queue entries made by hand."""

from dave.schema.entries import Candidate, Crop, Happening, Observation, RunReport, Scores

BOX = (0.1, 0.1, 0.2, 0.2)


def envelope(number, epoch):
    return {"camera": "gate", "epoch": epoch, "number": number, "time": 1000.0 + number, "fvpn": "f"}


def report(number, kind, epoch=1, **fields):
    return Observation(entry=RunReport(**envelope(number, epoch), kind=kind, **fields), scores=[], aln="a")


def seen(number, revision, *kinds, vehicle="car", epoch=1, verify=0.9, quality=1.0, color="red", pose="front"):
    time = 1000.0 + number
    candidate = Candidate(
        **envelope(number, epoch),
        vehicle_id=vehicle,
        revision=revision,
        first_seen=1000,
        last_seen=time,
        already_present=False,
        box=BOX,
        happenings=[Happening(kind=k, time=time, box=BOX, reason="left" if "exited" in k else None) for k in kinds],
        crops=[Crop(time=time, box=BOX, quality=quality, monochrome=False, jpeg=b"\xff\xd8")],
        path=[(time, 0.15, 0.2, 0.1, 0.1)],
    )
    attributes = {"pose": {pose: 1.0}, "color": {color: 1.0}, "type": {"sedan": 0.4, "suv": 0.35, "van": 0.25}}
    return Observation(entry=candidate, scores=[Scores(vehicle=verify, attributes=attributes)], aln="a")
