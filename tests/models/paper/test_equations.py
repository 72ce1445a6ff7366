"""The expected values were worked out from the paper's formulas, without torch."""

from math import atanh, log

import pytest
import torch
from torch import tensor

from dave_models.aln.config import AlnConfig
from dave_models.paper.equations import BETA, MISSING, aln_loss, box_loss, fvpn_loss, knowledge_loss


def as_lists(losses):
    return {name: pytest.approx(each.tolist(), abs=1e-6) for name, each in losses.items()}


def test_equation_2_is_square_below_one_and_linear_above():
    # 0.5 * 0.5² + 0.5 * 0.2² + (2 - 0.5) + (3 - 0.5)
    assert box_loss(tensor([[0.6, 0.1, 2.5, -2]]), tensor([[0.1, 0.3, 0.5, 1]])).item() == pytest.approx(4.145)


def test_equation_3_is_a_mean_cross_entropy_and_leaves_the_aln_alone():
    # p = 0.75, 0.2 and t = 0.5, 0
    pooled, logits = tensor([[atanh(0.5), 0]], requires_grad=True), tensor([[log(3), -log(4)]], requires_grad=True)
    loss = knowledge_loss(logits, pooled)
    assert loss.item() == pytest.approx(-(0.5 * log(0.75) + 0.5 * log(0.25) + log(0.8)) / 2)
    loss.backward()
    assert pooled.grad is None


def test_equation_1_halves_box_and_knowledge_and_gives_background_no_box():
    classes = tensor([[0, log(4)]] * 2)  # A vehicle with chance 0.8.
    boxes, targets, vehicle = torch.full((2, 4), 0.6), torch.full((2, 4), 0.2), tensor([True, False])
    losses = fvpn_loss(classes, boxes, torch.zeros(2, 8), vehicle, targets, torch.ones(2, 8), BETA)
    assert as_lists(losses) == {"class": [-log(0.8), -log(0.2)], "box": [0.16, 0], "knowledge": [log(2) / 2] * 2}


def test_equation_4_weighs_all_alike_and_skips_background_and_missing_labels():
    config = AlnConfig(labels={"pose": ("a", "b"), "color": ("a", "b", "c"), "type": ("a", "b")})
    # Chances: vehicle 0.9; pose 0.25, 0.75; colour 0.2, 0.3, 0.5; type 0.6, 0.4.
    logits = tensor([[9, 1, 3, 2, 3, 5, 3, 2.0]] * 3).log()
    labels = tensor([[1, 0, 1], [0, MISSING, 0], [1, 1, 1]])
    assert as_lists(aln_loss(logits, tensor([True, True, False]), labels, config)) == {
        "verify": [-log(0.9), -log(0.9), -log(0.1)],
        "pose": [-log(0.75), -log(0.25), 0],
        "color": [-log(0.2), 0, 0],
        "type": [-log(0.4), -log(0.6), 0],
    }
