"""Joins the kernels to autograd.

A block's kernel returns the pooled convolution and, per channel, the sum and the sum of squares
of the whole convolution. BatchNorm is then a little arithmetic on those, which autograd
differentiates. Pooling may come first because BatchNorm and ReLU never reverse an order once the
sign of BatchNorm's weight has been moved into the convolution.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from earmark.model.fast import direct, winograd
from earmark.model.network import Block, Network
from earmark.simd import LANES, ROWS


class FastNetwork:
    """Calls `network` with its own weights. A call overwrites what the last kept for backward."""

    def __init__(self, network: Network) -> None:
        self._head = network.head
        self._blocks = [(part, _Memory()) for part in network.blocks if isinstance(part, Block)]
        self._spread = torch.from_numpy(winograd.SPREAD).float()

    def __call__(self, batch: Tensor) -> Tensor:
        values, affine = batch[:, 0], None
        for block, memory in self._blocks:
            count = math.prod(values.shape[:3])
            sign = torch.where(block.norm.weight < 0, -1.0, 1.0)
            taps = block.conv.weight.flatten(2).permute(2, 1, 0) * sign
            _, inputs, outputs = taps.shape
            taps = pad(taps, (0, -outputs % LANES, 0, -inputs % ROWS))
            if affine is None:
                values, sums = _Direct.apply(values, taps[:, 0].contiguous(), memory)
            else:
                weights = torch.tensordot(self._spread, taps, 1)
                values, sums = _Winograd.apply(values, affine, weights, memory)
            affine = pad(_affine(block.norm, sign, sums[:, :outputs], count), (0, -outputs % LANES))
        assert affine is not None
        features = torch.addcmul(affine[1], values, affine[0]).relu_().mean((1, 2))
        logits: Tensor = self._head(features[:, :outputs])
        return logits


def _affine(norm: nn.BatchNorm2d, sign: Tensor, sums: Tensor, count: int) -> Tensor:
    """BatchNorm as a scale and a shift, for a convolution that was multiplied by `sign`."""
    assert norm.running_mean is not None and norm.running_var is not None
    assert norm.num_batches_tracked is not None and norm.momentum is not None
    assert norm.training, "A trained network runs in FrozenNetwork."
    mean, square = sums / count
    variance = (square - mean * mean).clamp(min=0)
    with torch.no_grad():
        norm.running_mean.lerp_(mean.float() * sign, norm.momentum)
        norm.running_var.lerp_(variance.float() * (count / (count - 1)), norm.momentum)
        norm.num_batches_tracked += 1
    scale = norm.weight * sign * (variance + norm.eps).rsqrt()
    return torch.stack([scale, norm.bias - mean * scale]).float()


class _Memory:
    """Arrays kept from call to call, since fresh ones cost a page fault every 4 kB."""

    def __init__(self) -> None:
        self._held: dict[str, Tensor] = {}

    def __call__(self, name: str, *shape: int) -> Tensor:
        size = math.prod(shape)
        if name not in self._held or len(self._held[name]) < size:
            self._held[name] = torch.zeros(size)
        return self._held[name][:size].view(shape).detach()


def _arrays(*tensors: Tensor) -> tuple[Any, ...]:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)


class _Direct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, batch: Tensor, weights: Tensor, memory: _Memory) -> tuple[Tensor, Tensor]:
        (clips, height, width), channels = batch.shape, weights.shape[1]
        images = pad(batch, (1, 2, 1, 2))
        pooled = memory("pooled", clips, height // 2, width // 2, channels)
        sums = torch.zeros(clips, (height + 1) // 2, 2, channels)
        direct.forward(*_arrays(images, weights, pooled, sums))
        ctx.save_for_backward(images, weights)
        return pooled, sums.sum((0, 1), dtype=torch.float64)

    @staticmethod
    def backward(ctx: Any, d_pooled: Tensor, d_sums: Tensor) -> tuple[Tensor | None, ...]:
        images, weights = ctx.saved_tensors
        d_weights = torch.zeros(len(images), *weights.shape)
        direct.backward(*_arrays(images, weights, d_pooled, d_sums.float(), d_weights))
        return None, d_weights.sum(0), None


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, source: Tensor, affine: Tensor, weights: Tensor, memory: _Memory
    ) -> tuple[Tensor, Tensor]:
        (clips, height, width, inputs), outputs = source.shape, weights.shape[2]
        down, across = (height + 3) // 4, (width + 3) // 4
        total = clips * down * across
        tiles = memory("tiles", total if any(ctx.needs_input_grad) else 1, 16, outputs)
        pooled = memory("pooled", clips, height // 2, width // 2, outputs)
        sums = torch.zeros(clips, down, 2, outputs)
        shapes = enumerate(winograd.work_shapes(inputs, outputs))
        ctx.work = _arrays(*(memory(f"work {number}", *shape) for number, shape in shapes))
        given, results = _arrays(source, affine, weights), _arrays(tiles, pooled, sums)
        winograd.forward(*given, total, *results, ctx.work)
        ctx.save_for_backward(source, affine, weights, tiles)
        ctx.memory = memory
        return pooled, sums.sum((0, 1), dtype=torch.float64)

    @staticmethod
    def backward(ctx: Any, d_pooled: Tensor, d_sums: Tensor) -> tuple[Tensor | None, ...]:
        source, affine, weights, tiles = ctx.saved_tensors
        transposed = pad(weights.mT, (0, source.shape[3] - weights.shape[1]))
        d_source = ctx.memory("d_source", *source.shape)
        d_affine, d_weights = torch.zeros(len(source), *affine.shape), torch.zeros_like(weights)
        winograd.backward(
            _arrays(source, affine, transposed, tiles),
            *_arrays(d_pooled, d_sums.float()),
            _arrays(d_source, d_affine, d_weights),
            ctx.work,
        )
        return d_source, d_affine.sum(0), d_weights, None
