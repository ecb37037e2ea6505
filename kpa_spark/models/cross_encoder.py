"""A transformer that reads two texts together and gives one logit."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from kpa_spark.models.batching import Batch, Tokens, run_batched
from kpa_spark.models.device import Device
from kpa_spark.models.first_token import roberta_logits
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.network import MAX_TOKENS, load_trained

ONE_LOGIT = {"num_labels": 1, "ignore_mismatched_sizes": True}


class CrossEncoder:
    def __init__(self, model: Any, tokenizer: Any, device: Device) -> None:
        self.model = model.to(device.name, device.dtype)
        self.tokenizer = tokenizer
        self.device = device

    @classmethod
    def load(cls, folder: ModelFolder, device: Device) -> Self:
        return cls(*load_trained(folder, AutoModelForSequenceClassification, **ONE_LOGIT), device)

    def tokenize(self, first: Sequence[str], second: Sequence[str]) -> Tokens:
        # In lower case, a comment typed in capitals scores the same as any other.
        return self.tokenizer(
            [text.lower() for text in first],
            [text.lower() for text in second],
            truncation=True,
            max_length=MAX_TOKENS,
        )

    def forward(self, batch: Batch) -> torch.Tensor:
        if self.model.config.model_type == "roberta":
            return roberta_logits(self.model, batch)[:, 0]
        return self.model(**batch).logits[:, 0]

    def score(self, first: Sequence[str], second: Sequence[str]) -> np.ndarray:
        """The logit of each pair."""
        if not len(first):
            return np.empty(0, dtype=np.float32)
        tokens = self.tokenize(first, second)
        return run_batched(self.forward, tokens, self.tokenizer.pad_token_id, self.device)
