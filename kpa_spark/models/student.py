"""The student: a network without attention, which a run fits to the encoder's vectors of one group.

A sentence is a weighted bag of the encoder's own word vectors. The student learns each token's
weight, a short correction to its vector, and a small network on top. It is only right about what
tells that group's key points apart, and is thrown away with the run.
"""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Self

import numpy as np
import torch
from safetensors.torch import load, save
from torch.nn.functional import embedding_bag, normalize

from kpa_spark.models.network import load_tokenizer, read_config
from kpa_spark.models.runtime.bare import read_tensors
from kpa_spark.models.runtime.hub import fetch_base
from kpa_spark.models.tokenizer import Tokenizer

_CORRECTION, _HIDDEN = 64, 256
_EPOCHS, _BATCH = 10, 128
# A token is in few batches, so what belongs to it learns faster.
_RATES = {"weights": 0.075, "corrections": 0.02}
_RATE = 0.005
# What an error along the `directions` weighs, and how much more for a sentence that is near one.
_FOCUS, _NEARNESS = 30.0, 4.0


class Student(torch.nn.Module):
    """`seen` are the tokens that have something to learn. Any other keeps its plain vector."""

    def __init__(self, base: str, seen: torch.Tensor) -> None:
        super().__init__()
        self._tokenizer, self._words = _vocabulary(base)
        self.register_buffer("seen", seen)
        self._slots = torch.zeros(len(self._words), dtype=torch.long)
        self._slots[seen] = torch.arange(1, len(seen) + 1)
        wide, size = self._words.shape[1] + _CORRECTION, read_config(base)["hidden_size"]
        self.weights = torch.nn.Parameter(torch.zeros(len(seen) + 1))
        self.corrections = torch.nn.Parameter(torch.zeros(len(seen) + 1, _CORRECTION))
        self.straight = torch.nn.Linear(wide, size)
        self.bent = torch.nn.Sequential(
            torch.nn.Linear(wide + 1, _HIDDEN), torch.nn.GELU(), torch.nn.Linear(_HIDDEN, size)
        )
        torch.nn.init.eye_(self.straight.weight[:, :-_CORRECTION])
        for tensor in (self.straight.bias, *self.bent[-1].parameters()):
            torch.nn.init.zeros_(tensor)

    @classmethod
    def fitted(
        cls, base: str, texts: Sequence[str], vectors: np.ndarray, directions: np.ndarray, seed: int
    ) -> Self:
        """One that gives these texts their `vectors`, above all along the unit `directions`."""
        torch.manual_seed(seed)
        ids = _vocabulary(base)[0].ids(texts)
        student = cls(base, torch.tensor(sorted(set(chain(*ids))), dtype=torch.long))
        true, along = torch.tensor(vectors), torch.tensor(directions, dtype=torch.float32).T
        focus = (_NEARNESS * true @ along).exp()
        focus *= _FOCUS / focus.mean()
        named = dict(student.named_parameters())
        optimiser = torch.optim.AdamW([{"params": own} for own in named.values()], fused=True)
        steps = [rows for _ in range(_EPOCHS) for rows in torch.randperm(len(ids)).split(_BATCH)]
        rates = [_RATES.get(name, _RATE) for name in named]
        for at, rows in enumerate(steps):
            pace = min(4 * (at + 1) / len(steps), 4 / 3 * (1 - at / len(steps)))
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * pace
            error = student([ids[row] for row in rows.tolist()]) - true[rows]
            focused = (focus[rows] * (error @ along).square()).mean()
            (error.square().sum(dim=1).mean() + focused).backward()
            optimiser.step()
            optimiser.zero_grad()
        return student

    @classmethod
    def unpacked(cls, base: str, packed: bytes) -> Self:
        tensors = load(packed)
        student = cls(base, tensors["seen"])
        student.load_state_dict(tensors)
        return student

    def packed(self) -> bytes:
        return save(self.state_dict())

    def forward(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        ids = torch.from_numpy(np.fromiter(chain.from_iterable(rows), np.int64))
        lengths, slots = torch.tensor(list(map(len, rows))), self._slots[ids]
        starts, weights = lengths.cumsum(0) - lengths, self.weights[slots].exp()
        words, corrections = (
            embedding_bag(own, table, starts, mode="sum", per_sample_weights=weights)
            for own, table in ((ids, self._words), (slots, self.corrections))
        )
        bag = torch.cat([words, corrections], 1) / words.norm(dim=1, keepdim=True).clamp_min(1e-6)
        return self.straight(bag) + self.bent(torch.cat([4 * bag, lengths.log1p()[:, None]], 1))

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Its guess at each text's vector within the group's topic."""
        return normalize(self(self._tokenizer.ids(texts))).numpy()


@cache
def _vocabulary(base: str) -> tuple[Tokenizer, torch.Tensor]:
    """The word table is a model's longest tensor, whatever it is called."""
    tensors = read_tensors(fetch_base(base) / "model.safetensors").values()
    words = max((tensor for tensor in tensors if tensor.ndim == 2), key=len).float()
    return load_tokenizer(base), words - words.mean(dim=0)
