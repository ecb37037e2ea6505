"""Matrix products in 8-bit integers, through oneDNN.

Each token is scaled by itself, so a score does not depend on the other rows of its batch.
"""

from collections.abc import Callable

import torch
from torch.nn.functional import linear

from kpa_spark.errors import is_out_of_memory

# Without VNNI, the sum of two products must fit 16 bits. So every CPU gives the same integers.
_LARGEST_WEIGHT = 63
_ZERO = 128

# Model-written pairs, on which a model's ranges are measured and its int8 form is checked.
PROBE = [
    (sentence, key_point)
    for sentence in (
        "Buses come so rarely after six that nobody without a car can take an evening job.",
        "fares went up again, and a family of four now pays more than it would for a taxi",
        "Why widen the ring road? It will just fill up within 2 years!",
        "Pupils learn better when lessons start later, because teenagers need their sleep.",
        "too expensive",
        "A tax on sugar hits poor households hardest and does little for anyone's health.",
    )
    for key_point in (
        "Public transport should run more often",
        "We should raise taxes: It costs ordinary people too much",
    )
]


class NoInt8Error(Exception):
    """The model cannot run in int8 on this machine, or would change too much."""


@torch.inference_mode()
def quantise(
    probe: Callable[[], torch.Tensor], is_close: Callable[[torch.Tensor, torch.Tensor], object]
) -> None:
    """Turn a new network of `Int8Product`s to int8, and check it. `probe` runs it on one batch."""
    try:
        exact, rounded = probe(), probe()
    except (AttributeError, RuntimeError) as error:  # This build of torch has no such kernels.
        if is_out_of_memory(error):
            raise
        raise NoInt8Error from error
    if not is_close(exact, rounded):
        raise NoInt8Error


class Int8Product:
    """Its first call is exact, and shows it the range of each input dimension."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        self._weight, self._bias, self._ready = weight, bias, False

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(0, -2)
        if not self._ready:
            exact = linear(inputs, self._weight, self._bias)
            self._quantise(rows)
            return exact
        rows = torch.addcmul(self._shift, rows, self._scale)
        # With VNNI the product is so fast that each pass over the rows counts.
        largest = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
        steps = largest.div_(_ZERO - 1).clamp_min_(1e-12)
        levels = torch.addcmul(self._middle, rows, 1 / steps, out=rows).to(torch.uint8)
        sums = self.sums(levels)
        return torch.addcmul(self._bias, sums, steps, out=sums).unflatten(0, inputs.shape[:-1])

    def sums(self, levels: torch.Tensor) -> torch.Tensor:
        return torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, _ZERO, self._weight, self._steps, self._zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )

    def _quantise(self, rows: torch.Tensor) -> None:
        # A few of RoBERTa's dimensions are far larger than the rest, and would take all the levels.
        # Their mean moves into the bias, and part of their spread into the weights.
        mean = rows.mean(dim=0)
        spread = rows.std(dim=0)
        spread = spread.clamp_min(spread.median())
        self._scale = (self._weight.std(dim=0).clamp_min(1e-6) / spread).sqrt()
        self._shift = -mean * self._scale
        self._middle = torch.full_like(mean, _ZERO + 0.5)
        self._bias = self._bias + self._weight @ mean
        balanced = self._weight / self._scale
        self._steps = balanced.abs().amax(dim=1).clamp_min(1e-12) / _LARGEST_WEIGHT
        self._zeros = torch.zeros(len(balanced), dtype=torch.long)
        levels = balanced.div_(self._steps[:, None]).round_().to(torch.int8)
        self._weight, self._ready = torch.ops.onednn.qlinear_prepack(levels, None), True
