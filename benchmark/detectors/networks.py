"""Training and running a PyTorch network as a detector."""

import math
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from ...common.errors import SedbenchError
from ..training import Training
from .base import Detector, Weights
from .catalogue import NEEDS_TORCH
from .features import Features

try:
    import torch
    from torch import Tensor, nn
except ImportError:
    raise SedbenchError(NEEDS_TORCH) from None

Batches: TypeAlias = Callable[[], tuple[Features, Features]]
"""Gives (inputs, targets) for a training step."""


@contextmanager
def _without_denormals() -> Generator[None]:
    """Tiny weights slow the processor down. The setting is global, so it is put back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@dataclass(kw_only=True)
class NetworkDetector(Detector):
    steps: int = 1000
    learning_rate: float = 3e-3
    weight_decay: float = 0.05

    memorises = False
    """A copy for tuning would double the training time."""

    @abstractmethod
    def build(self) -> nn.Module:
        """An untrained network, from inputs to logits."""

    @abstractmethod
    def batches(self, training: Training) -> Batches: ...

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(logits, targets)

    def steps_for(self, training: Training) -> int:
        return self.steps

    def optimisers(self, network: nn.Module, device: torch.device) -> list[torch.optim.Optimizer]:
        return [self.adamw(network.parameters())]

    def adamw(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
        rate, decay = self.learning_rate, self.weight_decay
        return torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)

    @_without_denormals()
    def learn(self, training: Training) -> Weights:
        torch.manual_seed(training.seed)
        torch.backends.cudnn.deterministic = True
        device = best_device()
        network, batch = self.build().to(device), self.batches(training)
        steps, optimisers = self.steps_for(training), self.optimisers(network, device)
        rate = partial(_share_of_rate, steps)
        schedules = [torch.optim.lr_scheduler.LambdaLR(each, rate) for each in optimisers]
        for step in range(steps):
            training.progress(step / steps)
            inputs, targets = (torch.from_numpy(array).to(device) for array in batch())
            with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
                logits = network(inputs)
            network.zero_grad()
            self.loss(logits.float(), targets).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for each in *optimisers, *schedules:
                each.step()
        vars(self).pop("_network", None)  # pyright: ignore[reportAttributeAccessIssue]
        return {name: value.cpu().numpy() for name, value in network.state_dict().items()}

    def probabilities(self, inputs: Features) -> Features:
        """Run the network on the CPU. On a GPU, each detecting process would take memory there."""
        with torch.inference_mode():
            return self._network(torch.from_numpy(np.ascontiguousarray(inputs))).sigmoid().numpy()

    @cached_property
    def _network(self) -> nn.Module:
        network = self.build()
        network.load_state_dict({k: torch.tensor(self.weights[k]) for k in network.state_dict()})
        return network.eval()


def _share_of_rate(steps: int, step: int) -> float:
    """A short warm-up, then a cosine down to nothing."""
    done = (step + 1) / (steps + 1)
    return min(1, done / 0.05) * (1 + math.cos(math.pi * done)) / 2


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
