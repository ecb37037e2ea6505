"""A transformer that reads two texts together and gives one logit."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, Self

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from kpa_spark.models.batching import Batch, Tokens, run_batched
from kpa_spark.models.device import Device
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.network import MAX_TOKENS, load_trained
from kpa_spark.models.packed import MODEL_TYPES, packed_logits

ONE_LOGIT = {"num_labels": 1, "ignore_mismatched_sizes": True}


class CrossEncoder:
    def __init__(self, model: Any, tokenizer: Any, device: Device) -> None:
        self.model = model.to(device.name, device.dtype)
        self.tokenizer = tokenizer
        self.device = device

    @classmethod
    def load(cls, folder: ModelFolder, device: Device) -> Self:
        return cls(*load_trained(folder, AutoModelForSequenceClassification, **ONE_LOGIT), device)

    def tokenize(self, first: Sequence[str], second: Sequence[str]) -> tuple[Tokens, list[int]]:
        """Windows that fit the model, and for each the number of its pair. Nothing is cut off."""
        # In lower case, a comment typed in capitals scores the same as any other.
        pending = [
            (owner, one.lower(), other.lower())
            for owner, (one, other) in enumerate(zip(first, second, strict=True))
        ]
        tokens: dict[str, list[list[int]]] = {}
        owners: list[int] = []
        while pending:
            encoded = self.tokenizer([pair[1] for pair in pending], [pair[2] for pair in pending])
            fits = [len(ids) <= MAX_TOKENS for ids in encoded["input_ids"]]
            for name, values in encoded.items():
                tokens.setdefault(name, []).extend(compress(values, fits))
            owners += [pair[0] for pair in compress(pending, fits)]
            too_long = compress(pending, (not fit for fit in fits))
            pending = [(owner, *part) for owner, *pair in too_long for part in _halves(*pair)]
        return tokens, owners

    def forward(self, batch: Batch) -> torch.Tensor:
        if self.model.config.model_type in MODEL_TYPES:
            return packed_logits(self.model, batch)[:, 0]
        return self.model(**batch).logits[:, 0]

    def score(self, first: Sequence[str], second: Sequence[str]) -> np.ndarray:
        """The logit of each pair, which for a long one is that of its best window."""
        logits = np.full(len(first), -np.inf, dtype=np.float32)
        if len(first):
            tokens, owners = self.tokenize(first, second)
            windows = run_batched(self.forward, tokens, self.tokenizer.pad_token_id, self.device)
            np.maximum.at(logits, owners, windows)
        return logits


def _halves(first: str, second: str) -> list[tuple[str, str]]:
    """Two pairs, in which the longer text is split into parts that overlap."""
    if len(second.encode()) > len(first.encode()):
        return [(one, other) for other, one in _halves(second, first)]
    size = len(first) * 11 // 20
    return [(first[:size], second), (first[-size:], second)]
