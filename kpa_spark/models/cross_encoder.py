"""A transformer that reads two texts together and gives one logit."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch

from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.network import load_network, load_tokenizer
from kpa_spark.models.runtime.batching import Batch, pad, run_batched
from kpa_spark.models.runtime.device import Device
from kpa_spark.models.runtime.int8 import PROBE, quantise
from kpa_spark.models.runtime.packed import MODEL_TYPES, Packed, packed
from kpa_spark.models.tokenizer import Tokenizer

_INT8_MEAN_ERROR = 0.2


class CrossEncoder:
    """`model` is a `Packed` network, or a model of transformers', which can also be trained."""

    def __init__(self, model: Any, tokenizer: Tokenizer, device: Device) -> None:
        self.model: Any = (
            model if isinstance(model, Packed) else model.to(device.name, device.dtype)
        )
        self.tokenizer = tokenizer
        self.device = device

    @classmethod
    def load(cls, folder: ModelFolder, device: Device) -> Self:
        tokenizer = load_tokenizer(folder.base, folder.spec.get("recipe", {}).get("cased", False))
        model = cls(load_network(folder, device, True), tokenizer, device)
        if device.int8:
            probe = model.tokenizer.pairs(*zip(*PROBE, strict=True))
            batch = pad(*probe, model.tokenizer.pad_id, "cpu")
            quantise(
                lambda: model.forward(batch),
                lambda exact, rounded: (exact - rounded).abs().mean() <= _INT8_MEAN_ERROR,
            )
        return model

    def forward(self, batch: Batch) -> torch.Tensor:
        if isinstance(self.model, Packed):
            return self.model.logits(batch)[:, 0]
        if self.model.config.model_type in MODEL_TYPES:
            return packed(self.model).logits(batch)[:, 0]
        return self.model(**batch).logits[:, 0]

    def score(self, first: Sequence[str], second: Sequence[str]) -> np.ndarray:
        """The logit of each pair, which for a long one is that of its best window."""
        logits = np.full(len(first), -np.inf, dtype=np.float32)
        for owners, windows in run_batched(
            self.forward, self.tokenizer.pairs, (first, second), self.tokenizer.pad_id, self.device
        ):
            np.maximum.at(logits, owners, windows)
        return logits
