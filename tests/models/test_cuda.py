import copy

import numpy as np
import pytest
import torch

from dave_models.datasets.renders import rendered_scenes
from dave_models.datasets.windows import WindowSampler
from dave_models.fvpn.config import FvpnConfig
from dave_models.fvpn.network import Fvpn
from dave_models.training.fvpn import FvpnTask
from dave_models.training.gradients import Gradients, ReplayedGradients

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_a_replayed_step_has_the_gradients_of_a_plain_one():
    torch.manual_seed(0)
    config = FvpnConfig()
    network, teacher, windows = Fvpn(config).cuda(), Fvpn(config).eval(), WindowSampler(rendered_scenes(2), config)
    tasks = [
        FvpnTask(each, config, windows, [], batch=8, teacher=teacher) for each in (network, copy.deepcopy(network))
    ]
    steps = [
        kind(task.network, task.losses, "cuda")
        for kind, task in zip((Gradients, ReplayedGradients), tasks, strict=True)
    ]
    for seed in range(6):
        batch = [torch.from_numpy(each) for each in tasks[0].batch(np.random.default_rng(seed))]
        plain, replayed = (sum(step(batch).values()).item() for step in steps)
        assert replayed == pytest.approx(plain, rel=0.01)
        plain, replayed = (torch.cat([each.grad.flatten() for each in task.network.parameters()]) for task in tasks)
        assert (plain - replayed).norm() < 0.05 * plain.norm()
