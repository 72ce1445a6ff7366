"""Decoding on an NVIDIA GPU, with the frames left in its memory. Import it only for that, as it loads torch."""

import av
import torch
from av.codec.hwaccel import HWAccel

from dave_models.device_planes import DevicePlanes
from dave_models.planes import Planes

_TWO_PLANE_420 = ("nv12", "p010le", "p016le")


def accelerator() -> HWAccel:
    """For `av.open`, on the thread that calls this. A stream that NVDEC cannot take is decoded by the CPU."""
    # FFmpeg refuses the primary context once torch has set it up, so torch makes it current and FFmpeg borrows it.
    torch.zeros(1, device="cuda")
    return HWAccel("cuda", is_hw_owned=True, options={"primary_ctx": "0", "current_ctx": "1"})


def device_planes(frame: av.VideoFrame, *, full_range: bool, bt709: bool) -> Planes | None:
    """None for the rare layouts, such as 4:4:4, that have to be downloaded and converted."""
    if (frame.sw_format or frame.format).name not in _TWO_PLANE_420 or frame.width % 2 or frame.height % 2:
        return None
    return DevicePlanes.from_nv12(frame.planes, full_range=full_range, bt709=bt709)
