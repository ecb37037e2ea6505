"""BERT's and RoBERTa's forward pass over packed tokens, with no work spent on padding."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch.nn.functional import dropout, scaled_dot_product_attention

from kpa_spark.models.runtime.batching import Batch

MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
_BLOCK_TOKENS = 128

Step = Callable[[torch.Tensor], torch.Tensor]
# Neighbouring rows of one length: how many they are, and that length.
Runs = list[tuple[int, int]]


class Layer(NamedTuple):
    heads: int
    query: Step
    key_and_value: Callable[[torch.Tensor], tuple[torch.Tensor, ...]]
    # All that follows attention. It takes attention's output and the layer's input.
    finish: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
    dropout: float = 0.0


class Packed(NamedTuple):
    embed: Callable[..., torch.Tensor]
    layers: list[Layer]
    head: Step

    def logits(self, batch: Batch) -> torch.Tensor:
        """The head reads only first tokens, so the last layer computes no others."""
        *lower, last = self.layers
        hidden, runs = self._through(lower, batch)
        first = torch.cat([rows[:, 0] for rows in _unpacked(hidden, runs)])
        asking = [(rows, 1) for rows, _ in runs]
        attended = _attend(last, _unpacked(last.query(first), asking), hidden, runs)
        return self.head(last.finish(attended, first)[:, None])

    def sums(self, batch: Batch) -> torch.Tensor:
        """The sum of each row's token vectors."""
        parts = _unpacked(*self._through(self.layers, batch))
        return torch.cat([rows.sum(dim=1, dtype=torch.float32) for rows in parts])

    def _through(self, layers: list[Layer], batch: Batch) -> tuple[torch.Tensor, Runs]:
        present = batch["attention_mask"].bool()
        runs = [(len(list(rows)), size) for size, rows in groupby(present.sum(dim=1).tolist())]
        tokens = {name: ids for name, ids in batch.items() if name != "attention_mask"}
        hidden = self.embed(**tokens)[present]
        masks = _block_masks(runs) if torch.is_grad_enabled() and hidden.is_cpu else None
        for layer in layers:
            if masks:
                attended = _attend_in_blocks(layer, hidden, masks)
            else:
                attended = _attend(layer, _unpacked(layer.query(hidden), runs), hidden, runs)
            hidden = layer.finish(attended, hidden)
        return hidden, runs


def packed(model: Any) -> Packed:
    """A view of a model of transformers', through which it can be trained."""

    def view(layer: Any) -> Layer:
        def finish(attended: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
            hidden = layer.attention.output(attended, residual)
            return layer.output(layer.intermediate(hidden), hidden)

        attention = layer.attention.self
        return Layer(
            attention.num_attention_heads,
            attention.query,
            lambda hidden: (attention.key(hidden), attention.value(hidden)),
            finish,
            attention.dropout.p if layer.training else 0.0,
        )

    def head(first: torch.Tensor) -> torch.Tensor:
        is_bert = model.config.model_type == "bert"
        return model.classifier(model.dropout(base.pooler(first)) if is_bert else first)

    base = model.base_model
    return Packed(base.embeddings, list(map(view, base.encoder.layer)), head)


def _unpacked(tokens: torch.Tensor, runs: Runs) -> list[torch.Tensor]:
    parts = tokens.split([rows * size for rows, size in runs])
    return [part.unflatten(0, run) for part, run in zip(parts, runs, strict=True)]


def _attend(
    layer: Layer, queries: list[torch.Tensor], hidden: torch.Tensor, runs: Runs
) -> torch.Tensor:
    """Run by run. With no mask the fastest kernel applies, and no row depends on its batch."""
    outputs = []
    all_keys, all_values = (_unpacked(tokens, runs) for tokens in layer.key_and_value(hidden))
    for run in zip(queries, all_keys, all_values, strict=True):
        asked, keys, values = (x.unflatten(-1, (layer.heads, -1)).transpose(1, 2) for x in run)
        attended = scaled_dot_product_attention(asked, keys, values, dropout_p=layer.dropout)
        outputs.append(attended.transpose(1, 2).flatten(2).flatten(0, 1))
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs)


def _block_masks(runs: Runs) -> list[torch.Tensor]:
    """For blocks of neighbouring rows, what keeps each token to those of its own row."""
    blocks: list[list[int]] = [[]]
    for size in (size for rows, size in runs for _ in range(rows)):
        if blocks[-1] and sum(blocks[-1]) + size > _BLOCK_TOKENS:
            blocks.append([])
        blocks[-1].append(size)
    owners = (torch.repeat_interleave(torch.tensor(block)) for block in blocks)
    return [torch.where(own[:, None] == own, 0.0, -torch.inf) for own in owners]


def _attend_in_blocks(
    layer: Layer, hidden: torch.Tensor, masks: list[torch.Tensor]
) -> torch.Tensor:
    """For training on a CPU, where the backward pass of many small, fused calls is slow."""
    outputs, sizes = [], [len(mask) for mask in masks]
    parts = (tokens.split(sizes) for tokens in (layer.query(hidden), *layer.key_and_value(hidden)))
    for mask, *block in zip(masks, *parts, strict=True):
        asked, keys, values = (x.unflatten(-1, (layer.heads, -1)).transpose(0, 1) for x in block)
        scores = torch.baddbmm(mask.to(asked), asked, keys.mT, alpha=asked.shape[-1] ** -0.5)
        attended = dropout(scores.softmax(dim=-1), layer.dropout) @ values
        outputs.append(attended.transpose(0, 1).flatten(1))
    return torch.cat(outputs)
