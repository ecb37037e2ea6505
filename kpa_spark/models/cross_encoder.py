"""A transformer that reads two texts together and gives one logit."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch

from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.network import load_tokenizer, load_trained, read_config, trained_tensors
from kpa_spark.models.runtime.bare import Bare, is_supported
from kpa_spark.models.runtime.batching import Batch, pad, run_batched
from kpa_spark.models.runtime.device import Device
from kpa_spark.models.runtime.int8 import PROBE, Int8Product, passes_the_gate, refusal
from kpa_spark.models.runtime.packed import MODEL_TYPES, Packed, packed
from kpa_spark.models.tokenizer import Tokenizer

CLASSIFIER = "AutoModelForSequenceClassification"
ONE_LOGIT = {"num_labels": 1, "ignore_mismatched_sizes": True}
# Narrower models gain little from int8, and its cost to wider ones has not been measured.
_INT8_WIDTH = 768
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
        config, tokenizer = read_config(folder.base), load_tokenizer(folder.base)
        is_matcher = folder.kind == "cross-encoder"
        if is_supported(config):
            tensors = trained_tensors(folder)
            suits = device.int8 == "if it suits" and config["hidden_size"] == _INT8_WIDTH
            if is_matcher and (suits or device.int8 == "yes"):
                network = Bare(tensors, config, Device()).network(True, Int8Product)
                if (quantised := cls(network, tokenizer, Device()))._passes_the_gate():
                    return quantised
            model = Bare(tensors, config, device).network(with_head=True)
        else:
            model = load_trained(folder, CLASSIFIER, **ONE_LOGIT)
        if is_matcher and device.int8 == "yes":
            raise refusal(folder.location)
        return cls(model, tokenizer, device)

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

    def _passes_the_gate(self) -> bool:
        tokens, owners = self.tokenizer.pairs(*zip(*PROBE, strict=True))
        batch = pad(tokens, owners, self.tokenizer.pad_id, "cpu")
        return passes_the_gate(
            lambda: self.forward(batch),
            lambda exact, rounded: (exact - rounded).abs().mean() <= _INT8_MEAN_ERROR,
        )
