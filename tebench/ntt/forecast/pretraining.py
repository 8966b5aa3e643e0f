"""Make the model's weights: `python -m tebench.ntt.forecast.pretraining weights.safetensors`."""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import save_file
from torch import Tensor

from tebench.core.arrays import Singles
from tebench.methods.protocol import histories
from tebench.ntt.forecast.inputs import HISTORY, LONGEST_WAIT, read, roots_of
from tebench.ntt.forecast.model import LEVELS, ForecastModel
from tebench.ntt.forecast.synthetic import STEPS, log_uniform, random_traffic

_STEPS = 20_000
_NETWORKS_A_STEP = 24
_LEARNING_RATE = 6e-3
_REPORTS = 10


def pretrain(steps: int = _STEPS, seed: int = 0) -> ForecastModel:
    """Train a new model on one synthetic network for every two steps, and print its loss as it goes."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    corpus = [random_traffic(rng) for _ in range(steps // 2 + 1)]
    model, losses = ForecastModel(), []
    optimizer = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 100, 1, 1.5 * (1 - step / steps))
    )
    for step in range(1, steps + 1):
        examples = [
            _example(rng, corpus[index]) for index in rng.integers(len(corpus), size=_NETWORKS_A_STEP)
        ]
        *inputs, truth = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        loss = _loss(model(*inputs), truth, *inputs[-2:])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5, foreach=True)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step * _REPORTS % steps < _REPORTS:
            print(f"step {step}: loss {np.mean(losses):.4f}", flush=True)
            losses.clear()
    return model.eval()


def _example(rng: Generator, traffic: np.ndarray) -> tuple[Singles, ...]:
    """The inputs at a random step, and the roots of one of the matrices that they are to forecast."""
    lag, period = (
        int(log_uniform(rng, 2, LONGEST_WAIT + 1)) if rng.random() < chance else 1 for chance in (0.2, 0.15)
    )
    ahead = lag + rng.integers(period)
    # A few histories are padded, as at the start of a series.
    newest = rng.integers(4 if rng.random() < 0.1 else HISTORY, STEPS - ahead)
    seen = histories(traffic, np.array([newest]), HISTORY)[0]
    if rng.random() < 0.12:
        seen *= rng.random(seen.shape, np.float32) > log_uniform(rng, 0.01, 0.3)
    return *read(roots_of(seen)[0], lag, period), roots_of(traffic[None, newest + ahead])[0][0]


def _loss(quantiles: Tensor, truth: Tensor, anchors: Tensor, scales: Tensor) -> Tensor:
    """The pinball loss, with more weight on large pairs. The logarithm makes calm networks count too."""
    errors, levels = truth[..., None] - quantiles, torch.tensor(LEVELS)
    # Every level has about the same say.
    pinball = (errors * (levels - (errors < 0).float()) / (levels * (1 - levels)).sqrt()).mean(dim=2)
    weights = anchors.mean(dim=2) + 0.3
    usual = (weights * scales[..., 0]).mean(dim=1)
    return ((weights * pinball).mean(dim=1) / usual + 0.5).log().mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tebench.ntt.forecast.pretraining")
    parser.add_argument("out", type=Path, help="the safetensors file to write")
    parser.add_argument("--steps", type=int, default=_STEPS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    save_file(pretrain(arguments.steps, arguments.seed).state_dict(), arguments.out)
