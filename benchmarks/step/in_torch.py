"""The same model in PyTorch, with fused Adam, channels-last convolutions and autocast."""

import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from benchmarks.step.task import BATCH, BETA, Task, Timer


def pytorch_compiled(task: Task) -> Timer:
    return pytorch(task, torch.compile)


def pytorch(task: Task, wrap: Callable[[Any], Any] = lambda loss: loss) -> Timer:
    torch.set_flush_denormal(True)  # As TensorFlow does.
    examples = task.examples()
    images, labels = torch.tensor(examples.images), torch.tensor(examples.labels)
    step = training_step(task, "cpu", wrap)

    def timer() -> float:
        started = time.perf_counter()
        for rows in torch.randperm(len(labels)).split(BATCH):
            step(images[rows], labels[rows])
        return (time.perf_counter() - started) / task.steps

    return timer


def training_step(task: Task, device: str, wrap: Callable[[Any], Any] = lambda loss: loss) -> Callable[..., None]:
    """A function of a batch's images and labels, which a CUDA graph can capture."""
    encoder = (_mlp if task.network == "mlp" else _resnet20)(2 * task.latent_dim).to(device)
    decoder = nn.Linear(task.latent_dim, 10, device=device)
    weights = [*encoder.parameters(), *decoder.parameters()]
    optimizer = torch.optim.Adam(weights, 1e-4, (0.5, 0.999), 1e-7, fused=True, capturable=device == "cuda")

    @wrap
    def loss(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=task.precision == "mixed_bfloat16"):
            parameters = encoder(x.permute(0, 3, 1, 2) / 127.5 - 1)  # Permuted, it is channels-last already.
        mean, raw = parameters.float().chunk(2, dim=1)
        sigma = functional.softplus(raw - 5)
        epsilon = torch.randn(BATCH, task.num_samples, task.latent_dim, device=device)
        z = torch.addcmul(mean[:, None], sigma[:, None], epsilon)
        log_likelihood = decoder(z).log_softmax(dim=2)[torch.arange(BATCH, device=device), :, y]
        rate = ((mean**2 + sigma**2 - 1) / 2 - sigma.log()).sum(dim=1)
        return (math.log(task.num_samples) - log_likelihood.logsumexp(dim=1) + BETA * rate).mean()

    def step(x: torch.Tensor, y: torch.Tensor) -> None:
        optimizer.zero_grad()
        loss(x, y).backward()
        optimizer.step()

    return step


def _mlp(outputs: int) -> nn.Module:
    hidden = [nn.Linear(784, 1024), nn.ReLU(inplace=True), nn.Linear(1024, 1024), nn.ReLU(inplace=True)]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(1024, outputs))


def _resnet20(outputs: int) -> nn.Module:
    widths = (16, 16, 16, 16, 32, 32, 32, 64, 64, 64)
    blocks = map(_Block, widths, widths[1:])
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, outputs)]
    return nn.Sequential(*_convolve(3, 16), nn.ReLU(inplace=True), *blocks, *head).to(memory_format=torch.channels_last)


def _convolve(before: int, after: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after)]


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.side = (after - before) // 2
        first = _convolve(before, after, after // before)
        self.residual = nn.Sequential(*first, nn.ReLU(inplace=True), *_convolve(after, after))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        shortcut = functional.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, self.side, self.side)) if self.side else x
        return self.residual(x).add_(shortcut).relu_()
