"""BERT and RoBERTa for inference, built from their tensors alone.

This spares each worker the seconds and the memory of importing transformers.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch.nn.functional import embedding, gelu, layer_norm, linear

from kpa_spark.models.runtime.device import Device
from kpa_spark.models.runtime.packed import MODEL_TYPES, Layer, Packed, Step

# Makes a layer's matrix product from its weight and bias.
Product = Callable[[torch.Tensor, torch.Tensor], Step]
_ROBERTA_HEAD = ("classifier.dense", "classifier.out_proj")


def is_supported(config: Mapping[str, Any]) -> bool:
    positions = config.get("position_embedding_type", "absolute")
    usual = config.get("hidden_act") == "gelu" and positions == "absolute"
    return config.get("model_type") in MODEL_TYPES and usual


def read_tensors(file: Path) -> dict[str, torch.Tensor]:
    return {usual_name(name): tensor for name, tensor in load_file(file).items()}


def usual_name(name: str) -> str:
    """The same whether a tensor was saved with a head or without, lately or long ago."""
    name = re.sub(r"^(bert|roberta)\.", "", name)
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


class Bare:
    def __init__(
        self, tensors: Mapping[str, torch.Tensor], config: Mapping[str, Any], device: Device
    ) -> None:
        self._tensors, self._config, self._device = tensors, config, device

    def network(self, with_head: bool, product: Product | None = None) -> Packed:
        """`product` replaces the large matrix products."""
        count = self._config["num_hidden_layers"]
        layers = [self._layer(f"encoder.layer.{at}", product or _product) for at in range(count)]
        return Packed(self._embeddings(), layers, self._head() if with_head else torch.clone)

    def _embeddings(self) -> Callable[..., torch.Tensor]:
        words, positions, types = (
            self._tensors[f"embeddings.{name}_embeddings.weight"].to(self._device.name)
            for name in ("word", "position", "token_type")
        )
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        norm = self._norm("embeddings")

        def embed(input_ids: torch.Tensor, token_type_ids: Any = None) -> torch.Tensor:
            summed = embedding(input_ids, words) + positions[first : first + input_ids.shape[1]]
            summed += types[0] if token_type_ids is None else embedding(token_type_ids, types)
            return norm(summed.to(self._device.dtype))

        return embed

    def _layer(self, name: str, product: Product) -> Layer:
        query, mix, widen, narrow = (
            product(*self._pair(f"{name}.{part}"))
            for part in (
                "attention.self.query",
                "attention.output.dense",
                "intermediate.dense",
                "output.dense",
            )
        )
        key, value = (self._pair(f"{name}.attention.self.{part}") for part in ("key", "value"))
        both = product(torch.cat([key[0], value[0]]), torch.cat([key[1], value[1]]))
        first_norm, last_norm = self._norm(f"{name}.attention.output"), self._norm(f"{name}.output")

        def finish(attended: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
            hidden = first_norm(mix(attended).add_(residual))
            return last_norm(narrow(gelu(widen(hidden))).add_(hidden))

        heads = self._config["num_attention_heads"]
        return Layer(heads, query, lambda hidden: both(hidden).chunk(2, dim=-1), finish)

    def _head(self) -> Step:
        is_bert = self._config["model_type"] == "bert"
        names = ("pooler.dense", "classifier") if is_bert else _ROBERTA_HEAD
        # In full precision, or scores would come in steps and tie.
        pool, out = (_product(*self._pair(name, torch.float32)) for name in names)
        return lambda first: out(pool(first[:, 0].float()).tanh())

    def _norm(self, name: str) -> Step:
        weight, bias = self._pair(f"{name}.LayerNorm")
        eps = self._config.get("layer_norm_eps", 1e-12)
        return lambda hidden: layer_norm(hidden, weight.shape, weight, bias, eps)

    def _pair(self, name: str, dtype: torch.dtype | None = None) -> list[torch.Tensor]:
        parts = (self._tensors[f"{name}.{part}"] for part in ("weight", "bias"))
        return [part.to(self._device.name, dtype or self._device.dtype) for part in parts]


def _product(weight: torch.Tensor, bias: torch.Tensor) -> Step:
    return partial(linear, weight=weight, bias=bias)
