"""The small sentence encoder."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import torch
from transformers import AutoModel

from kpa_spark.models.batching import Batch, Tokens, run_batched
from kpa_spark.models.device import Device
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.network import MAX_TOKENS, load_base, load_trained

Vectors = TypeVar("Vectors", np.ndarray, torch.Tensor)


class Encoder:
    def __init__(self, model: Any, tokenizer: Any, device: Device) -> None:
        self.model = model.to(device.name, device.dtype)
        self.tokenizer = tokenizer
        self.device = device

    @classmethod
    def load(cls, folder: ModelFolder, device: Device) -> Self:
        return cls(*load_trained(folder, AutoModel), device)

    @classmethod
    def load_untuned(cls, folder: ModelFolder, device: Device) -> Self:
        return cls(*load_base(folder.base, AutoModel), device)

    @classmethod
    def loader(cls, folder: ModelFolder, sided: bool) -> Callable[[ModelFolder, Device], Self]:
        """Tuning on debates blurs subjects, such as rents and taxes, that surveys keep apart."""
        return cls.load if sided or not folder.spec.get("sided_only") else cls.load_untuned

    def tokenize(self, texts: Sequence[str]) -> tuple[Tokens, list[int]]:
        return windows(self.tokenizer, texts)

    def forward(self, batch: Batch) -> torch.Tensor:
        """The sum of each row's token vectors."""
        hidden = self.model(**batch).last_hidden_state.float()
        return (hidden * batch["attention_mask"].unsqueeze(-1)).sum(dim=1)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One unit vector per text."""
        sums = np.zeros((len(texts), self.model.config.hidden_size), dtype=np.float32)
        if len(texts):
            tokens, owners = self.tokenize(texts)
            parts = run_batched(self.forward, tokens, self.tokenizer.pad_token_id, self.device)
            np.add.at(sums, owners, parts)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def embed_within(self, topics: str | Sequence[str], texts: Sequence[str]) -> np.ndarray:
        """Unit vectors of what the texts say beyond their topic, or beyond each one's topic."""
        each = [topics] * len(texts) if isinstance(topics, str) else topics
        numbers = {topic: number for number, topic in enumerate(dict.fromkeys(each))}
        directions = self.embed(list(numbers))
        directions[[not topic for topic in numbers]] = 0
        return without_topic(self.embed(texts), directions[[numbers[topic] for topic in each]])


def windows(tokenizer: Any, texts: Sequence[str]) -> tuple[Tokens, list[int]]:
    """Windows that fit the model, and for each the number of its text. Nothing is cut off."""
    tokens = tokenizer(
        list(texts), truncation=True, max_length=MAX_TOKENS, return_overflowing_tokens=True
    )
    owners = tokens.pop("overflow_to_sample_mapping")
    return tokens, owners


def without_topic(vectors: Vectors, topic: Vectors) -> Vectors:
    """Project the topic's direction out, since every argument of a debate shares it."""
    rest = vectors - (vectors * topic).sum(-1)[..., None] * topic
    return rest / ((rest * rest).sum(-1)[..., None] + 1e-8) ** 0.5
