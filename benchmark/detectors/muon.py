"""Muon (Jordan et al., 2024): momentum, with each layer's update made orthogonal.

A small network learns as much from it in half of AdamW's steps. PyTorch's own takes only matrices,
and only from version 2.9 on.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .networks import Tensor, torch

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    def __init__(
        self, kernels: Iterable[Tensor], rate: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        """Kernels of one shape are worked on together, in `dtype`."""
        by_shape = defaultdict(list)
        for kernel in kernels:
            by_shape[kernel.shape].append(kernel)
        groups = [{"params": each} for each in by_shape.values()]
        super().__init__(groups, {"lr": rate})
        self._weight_decay, self._dtype = weight_decay, dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            kernels, rate = group["params"], group["lr"]
            gradients = torch.stack([kernel.grad.flatten(1) for kernel in kernels])
            momentum = group.setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonal(gradients.lerp_(momentum, _MOMENTUM).to(self._dtype))
            for kernel, update in zip(kernels, updates):
                kernel.mul_(1 - rate * self._weight_decay).sub_(update.view_as(kernel), alpha=rate)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Nearly: all singular values come out between about 0.7 and 1.2."""
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=a)
    return matrices
