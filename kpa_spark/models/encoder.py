"""The small sentence encoder."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch

from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.network import load_network, load_tokenizer, read_config
from kpa_spark.models.runtime.batching import Batch, pad, run_batched
from kpa_spark.models.runtime.device import Device
from kpa_spark.models.runtime.int8 import PROBE, quantise
from kpa_spark.models.runtime.packed import MODEL_TYPES, Packed, packed
from kpa_spark.models.vectors import without_topic

_TOPICS_REMEMBERED = 50_000
_INT8_MEAN_COSINE = 0.995


class Encoder:
    """`model` is a `Packed` network, or a model of transformers', which can also be trained."""

    def __init__(self, model: Any, base: str, device: Device) -> None:
        self.model: Any = (
            model if isinstance(model, Packed) else model.to(device.name, device.dtype)
        )
        self.tokenizer, self.device = load_tokenizer(base), device
        self._size = read_config(base)["hidden_size"]
        self._directions = {"": np.zeros(self._size, dtype=np.float32)}

    @classmethod
    def load(cls, folder: ModelFolder, device: Device, tuned: bool = True) -> Self:
        model = cls(load_network(folder, device, False, tuned), folder.base, device)
        if device.int8:
            probe = model.tokenizer.texts(sorted({text for pair in PROBE for text in pair}))
            batch = pad(*probe, model.tokenizer.pad_id, "cpu")
            quantise(
                lambda: model.forward(batch),
                lambda *both: torch.cosine_similarity(*both).mean() >= _INT8_MEAN_COSINE,
            )
        return model

    @classmethod
    def load_untuned(cls, folder: ModelFolder, device: Device) -> Self:
        return cls.load(folder, device, tuned=False)

    @classmethod
    def loader(cls, folder: ModelFolder, sided: bool) -> Callable[[ModelFolder, Device], Self]:
        """An encoder of format 1 may be tuned for groups with sides alone."""
        return (
            cls.load
            if sided or folder.fitted or not folder.spec.get("sided_only")
            else cls.load_untuned
        )

    def forward(self, batch: Batch) -> torch.Tensor:
        """The sum of each row's token vectors."""
        if isinstance(self.model, Packed):
            return self.model.sums(batch)
        if self.model.config.model_type in MODEL_TYPES:
            return packed(self.model).sums(batch)
        hidden = self.model(**batch).last_hidden_state.float()
        return (hidden * batch["attention_mask"].unsqueeze(-1)).sum(dim=1)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One unit vector per text."""
        sums = np.zeros((len(texts), self._size), dtype=np.float32)
        for owners, parts in run_batched(
            self.forward, self.tokenizer.texts, [texts], self.tokenizer.pad_id, self.device
        ):
            np.add.at(sums, owners, parts)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def embed_within(self, topics: str | Sequence[str], texts: Sequence[str]) -> np.ndarray:
        """Unit vectors of what the texts say beyond their topic, or beyond each one's topic."""
        each = [topics] * len(texts) if isinstance(topics, str) else topics
        if len(self._directions) > _TOPICS_REMEMBERED:
            self._directions = {"": self._directions[""]}
        directions = self._directions
        new = [topic for topic in dict.fromkeys(each) if topic not in directions]
        vectors = self.embed([*new, *texts])
        directions.update(zip(new, vectors[: len(new)].copy(), strict=True))
        own = np.array([directions[topic] for topic in each]).reshape(-1, self._size)
        return without_topic(vectors[len(new) :], own)
