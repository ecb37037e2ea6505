"""SECOVARC (Kim et al. 2018): how well a warrant links a reason to a claim."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file

from kpa_spark.errors import InputError, is_out_of_memory
from kpa_spark.models.folder import WEIGHTS_FILE, WORD_ENCODERS, ModelFolder
from kpa_spark.models.network import merge
from kpa_spark.models.runtime.batching import length_batches, pad, within_memory
from kpa_spark.models.runtime.device import Device
from kpa_spark.warrants.token_encoders import HubEncoder, WordEncoder

_PROJECTED = 300
# That of a hub encoder's dimensions once standardised. At 0.5, held-out debates came out worse.
_SPREAD = 0.2
# Among the weights, so that the model's fingerprint covers it: a word a line, in UTF-8.
_VOCABULARY = "vocabulary"


class Head(torch.nn.Module):
    """The paper's localisation and output layers."""

    def __init__(self, size: int, heuristics: bool, dropout: float) -> None:
        super().__init__()
        self._heuristics = heuristics
        self.claim, self.reason, self.warrant = (
            torch.nn.Linear(size, _PROJECTED) for _ in range(3)
        )
        self.output = torch.nn.Linear((5 if heuristics else 3) * _PROJECTED, 1)
        self.dropout = torch.nn.Dropout(dropout)

    def forward(self, *sentences: torch.Tensor) -> torch.Tensor:
        """The logit for each claim, reason and warrant, from their pooled vectors."""
        claim, reason, warrant = (
            layer(self.dropout(vectors)).tanh()
            for layer, vectors in zip(
                (self.claim, self.reason, self.warrant), sentences, strict=True
            )
        )
        features = [claim, reason, warrant]
        if self._heuristics:
            features += [(warrant - reason - claim).abs(), warrant * reason * claim]
        return self.output(self.dropout(torch.cat(features, dim=1)))[:, 0]


class Secovarc(torch.nn.Module):
    """Always in float32: two warrants differ in a word or two, which half precision would blur."""

    def __init__(
        self, encoder: HubEncoder | WordEncoder, head: Head, pooling: str, device: Device
    ) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head
        self._pooling, self._device = pooling, device
        # Training sets these for a hub encoder, whose dimensions differ widely in range.
        self.centre = torch.nn.Parameter(torch.zeros(encoder.size), requires_grad=False)
        self.scale = torch.nn.Parameter(torch.ones(encoder.size), requires_grad=False)
        self.to(device.name).eval()

    @classmethod
    def load(cls, folder: ModelFolder, device: Device) -> Self:
        stored = load_file(folder.path / WEIGHTS_FILE)
        try:
            recipe = folder.spec["recipe"]
            encoder = _encoder(folder.base, recipe.get("prompt"), stored)
            head = Head(encoder.size, recipe["heuristics"], dropout=0.0)
            model = cls(encoder, head, recipe["pooling"], device)
            merge(dict(model.named_parameters()), stored)
        except (KeyError, RuntimeError) as error:
            if is_out_of_memory(error):
                raise
            raise InputError(
                f"The weights in {folder.path} do not fit its model.json ({error}). Restore that "
                "file, or train the model again."
            ) from error
        return model

    def tensors(self) -> dict[str, torch.Tensor]:
        """A copy of what `load` needs beyond the base model."""
        own_words = isinstance(self.encoder, WordEncoder)
        stored = {
            name: parameter.detach().to("cpu", torch.float16)
            for name, parameter in self.named_parameters()
            if own_words or parameter.requires_grad or not name.startswith("encoder.")
        }
        if isinstance(self.encoder, WordEncoder):
            listed = bytearray("\n".join(self.encoder.vocabulary).encode())
            stored[_VOCABULARY] = torch.frombuffer(listed, dtype=torch.uint8)
        return stored

    def pooled(self, texts: Sequence[str], budget: int | None = None) -> torch.Tensor:
        """One vector per text. Padding takes no part, so it does not depend on the batch."""
        tokens, owners = self.encoder.tokenize(texts)
        lengths = [len(ids) for ids in tokens["input_ids"]]
        parts, order = [], []
        for rows in length_batches(lengths, budget or self._device.token_budget):
            batch = pad(tokens, rows, self.encoder.pad_id, self._device.name)
            parts.append(self._pool(self.encoder(batch).float(), batch["attention_mask"]))
            order += rows
        windows = torch.cat(parts)[np.argsort(order)]
        if self._pooling == "last":
            return windows[list({owner: at for at, owner in enumerate(owners)}.values())]
        places = torch.tensor(owners, device=windows.device)[:, None].expand_as(windows)
        return windows.new_zeros(len(texts), self.encoder.size).scatter_reduce(
            0, places, windows, "amax" if self._pooling == "max" else "mean", include_self=False
        )

    def standardise_as(self, pooled: torch.Tensor) -> None:
        """Give each dimension of such vectors one mean and spread, rounded as they are stored."""
        self.centre.copy_(pooled.mean(dim=0).half())
        self.scale.copy_((_SPREAD / pooled.std(dim=0).clamp(min=1e-3)).half())

    def standardised(self, pooled: torch.Tensor) -> torch.Tensor:
        return (pooled - self.centre) * self.scale

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """On a GPU the encoder runs in the device's precision. The small head never does."""
        device = self._device
        halves = device.name != "cpu" and device.dtype != torch.float32
        with torch.autocast("cuda", device.dtype) if halves else nullcontext():
            pooled, _ = within_memory(partial(self.pooled, texts), device.token_budget)
        return self.standardised(pooled).cpu().numpy()

    @torch.inference_mode()
    def judge(self, *vectors: np.ndarray) -> np.ndarray:
        """The logits for the vectors of claims, reasons and warrants."""
        tensors = (torch.from_numpy(values).to(self._device.name) for values in vectors)
        return self.head(*tensors).cpu().numpy()

    def _pool(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        lengths = mask.sum(dim=1)
        if self._pooling == "last":
            return states[torch.arange(len(states)), lengths - 1]
        if self._pooling == "max":
            return states.masked_fill(mask[..., None] == 0, -torch.inf).amax(dim=1)
        return (states * mask[..., None]).sum(dim=1) / lengths[:, None]


def _encoder(
    base: str, prompt: str | None, stored: dict[str, torch.Tensor]
) -> HubEncoder | WordEncoder:
    if base not in WORD_ENCODERS:
        return HubEncoder(base, prompt)
    vocabulary = stored.pop(_VOCABULARY).numpy().tobytes().decode().split("\n")
    return WordEncoder(vocabulary, len(stored["encoder.tuned"]), recurrent=base != "bow")
