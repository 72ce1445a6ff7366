"""What the checks for frozen, black and moved pictures make of real footage, and what they cost.

    python -m benchmarks.sight CLIPS STILLS

CLIPS holds files named CAMERA-HOUR.mp4. Each pair of a camera's hours is shown as one stream that cuts from the first
to the second, which is harsher than any dusk. Each clip is also encoded again as a camera would: as it is, and frozen.
"""

import io
import sys
import time
from collections import Counter
from itertools import cycle, groupby, permutations
from pathlib import Path

import av
import numpy as np

from dave.video.frames import Frame, planes_of
from dave.video.sight import Sight
from dave_models.pictures import read_picture
from dave_models.planes import Planes


def verdict(*scenes, keyframes=True):
    """Of scenes that are each some pictures a second apart, and the seconds for which they are looped."""
    sight, second = Sight(), 0
    for pictures, seconds in scenes:
        for picture, _ in zip(cycle(pictures), range(seconds)):
            sight.see(Frame(second, second, picture, keyframe=keyframes))
            second += 1
            if sight.trouble:
                return sight.trouble.fault
    return None


def as_keyframes(frames):
    """Coarsely compressed, which leaves the least of a sensor's noise."""
    file = io.BytesIO()
    with av.open(file, "w", format="h264") as output:
        stream = output.add_stream("libx264", 1, {"g": "1", "qp": "38", "preset": "veryfast"})
        stream.width, stream.height = frames[0].width, frames[0].height
        for frame in [*frames, None]:
            output.mux(stream.encode(frame and av.VideoFrame.from_ndarray(frame.to_ndarray(), "yuv420p")))
    with av.open(io.BytesIO(file.getvalue())) as source:
        return [planes_of(frame) for frame in source.decode(video=0)]


def cost_ms(pictures, fps=25, seconds=120):
    large, sight = [picture.resized(1920, 1080) for picture in pictures], Sight()
    frames = [Frame(n, n / fps, large[n // fps % len(large)], keyframe=n % 50 == 0) for n in range(seconds * fps)]
    began = time.process_time()
    for frame in frames:
        sight.see(frame)
    return 1000 * (time.process_time() - began) / len(frames)


def main(clips, stills):
    hours, live, frozen = {}, {}, Counter()
    for path in sorted(clips.glob("*.mp4")):
        with av.open(path) as source:
            frames = list(source.decode(video=0))[::25]
        hours[path.stem] = [planes_of(frame) for frame in frames]
        live[path.stem] = verdict((as_keyframes(frames), 30))
        frozen[verdict((as_keyframes(frames[:1] * 3), 30))] += 1
    print("as they are:", len(live), {name: fault for name, fault in live.items() if fault})
    print("frozen:", dict(frozen))
    knocks = Counter()
    for pictures in hours.values():
        shifted = [Planes(np.roll(each.y, each.width // 20, 1), each.u, each.v) for each in pictures]
        knocks[verdict((pictures, 10), (shifted, 20), keyframes=False)] += 1
    print("shifted by 5%:", dict(knocks))
    for camera, names in groupby(hours, lambda name: name.rpartition("-")[0]):
        pairs = list(permutations(names, 2))
        moved = [(a, b) for a, b in pairs if verdict((hours[a], 10), (hours[b], 40), keyframes=False)]
        print(f"camera {camera}: {len(moved)} of {len(pairs)} cuts between its hours are faulted")
    paths = sorted(path for path in stills.rglob("*") if path.is_file())
    black = [path for path in paths if verdict(([Planes.from_bgr(read_picture(path))], 11), keyframes=False)]
    print(f"black: {len(black)} of {len(paths)} stills:", *(path.relative_to(stills) for path in black))
    print(f"{cost_ms(next(iter(hours.values()))):.4f} ms of CPU a frame, in full HD at 25 frames a second")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
