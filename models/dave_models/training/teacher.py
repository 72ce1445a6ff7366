"""Colours for crops that have none, model-labelled by SigLIP.

People labelled colour only on web photos. On contact sheets of camera crops SigLIP's colours were mostly right
and its poses and body types were not, so only colour is taken from it.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from dave_models.datasets.crops import Crop
from dave_models.errors import DaveError
from dave_models.labels import COLORS

TEACHER = "google/siglip-base-patch16-224"
_SIDE_PX = 128  # A third of the cost of its native 224, and camera crops are no larger.
_SURE = 0.55
_BATCH = 16
_NAMES = (*COLORS, "silver")

Track = Callable[[Sequence[Any], str], Iterable[Any]]
"""Wraps a sequence in a progress bar with a description."""


def _key(crop: Crop) -> str:
    return hashlib.sha256(crop.cut().tobytes()).hexdigest()[:12]


def _load_teacher() -> Callable[[list[Crop]], Tensor]:
    try:
        from transformers import AutoModel, AutoTokenizer
    except ImportError:
        raise DaveError("the teacher needs an extra: pip install '.[teachers]', or pass --teacher-crops 0") from None
    model, tokenizer = AutoModel.from_pretrained(TEACHER).eval(), AutoTokenizer.from_pretrained(TEACHER)
    prompts = [text for name in _NAMES for text in (f"a photo of a {name} car.", f"a {name} vehicle.")]
    tokens = tokenizer(prompts, padding="max_length", max_length=64, return_tensors="pt")
    names = normalize(normalize(model.text_model(**tokens).pooler_output).view(len(_NAMES), 2, -1).mean(1))

    def colors(crops: list[Crop]) -> Tensor:
        squares = [cv2.resize(crop.cut(), (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_CUBIC) for crop in crops]
        pixels = torch.from_numpy(np.stack(squares)).flip(3).permute(0, 3, 1, 2) / 127.5 - 1
        seen = normalize(model.vision_model(pixel_values=pixels, interpolate_pos_encoding=True).pooler_output)
        chances: Tensor = (seen @ names.T * model.logit_scale.exp()).softmax(1)
        chances[:, COLORS.index("gray")] += chances[:, -1]
        return chances[:, :-1]

    return colors


@torch.inference_mode()
def label_colors(crops: list[Crop], cache: Path, track: Track) -> None:
    """Give each crop the teacher's colour, where it is sure. `cache` keeps the answers, so the work can resume."""
    cache.parent.mkdir(parents=True, exist_ok=True)
    cache.touch()
    answers = {key: answer for key, *answer in map(json.loads, cache.read_text().splitlines())}
    if new := [crop for crop in crops if _key(crop) not in answers]:
        teacher = _load_teacher()
        for start in track(range(0, len(new), _BATCH), "Asking the teacher for colours"):
            batch = new[start : start + _BATCH]
            with cache.open("a") as file:
                for crop, chances in zip(batch, teacher(batch), strict=True):
                    answers[_key(crop)] = answer = [COLORS[chances.argmax()], round(float(chances.max()), 2)]
                    print(json.dumps([_key(crop), *answer]), file=file)
    for crop in crops:
        color, chance = answers[_key(crop)]
        if chance >= _SURE:
            crop.labels["color"] = (color,)
