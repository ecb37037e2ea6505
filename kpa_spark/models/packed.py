"""BERT's and RoBERTa's forward pass, cut down to what their classification heads read."""

from typing import Any

import torch
from torch.nn.functional import dropout, scaled_dot_product_attention

from kpa_spark.models.batching import Batch

MODEL_TYPES = ("bert", "roberta")


def packed_logits(model: Any, batch: Batch) -> torch.Tensor:
    """The model's own logits. Only attention sees padding, and the last layer only first tokens."""
    base, grid = model.base_model, _Grid(batch["attention_mask"].bool())
    tokens = {name: ids for name, ids in batch.items() if name != "attention_mask"}
    hidden = grid.pack(base.embeddings(**tokens))
    *lower, last = base.encoder.layer
    for layer in lower:
        queries = grid.pad(layer.attention.self.query(hidden))
        hidden = _feed_forward(layer, grid.pack(_attend(layer, queries, hidden, grid)), hidden)
    first = grid.pad(hidden)[:, :1]
    attended = _attend(last, last.attention.self.query(first), hidden, grid)
    first = _feed_forward(last, attended, first)
    if model.config.model_type == "bert":
        first = model.dropout(base.pooler(first))
    return model.classifier(first)


class _Grid:
    """Moves values between a padded batch and the plain list of its tokens."""

    def __init__(self, present: torch.Tensor) -> None:
        self._shape = present.shape
        self._places = present.flatten().nonzero()[:, 0]
        self.mask = None if present.all() else present[:, None, None, :]

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        rows = padded.flatten(0, 1)
        return rows if self.mask is None else rows.index_select(0, self._places)

    def pad(self, packed: torch.Tensor) -> torch.Tensor:
        if self.mask is not None:
            empty = packed.new_zeros(self._shape.numel(), packed.shape[-1])
            packed = empty.index_copy_(0, self._places, packed)
        return packed.unflatten(0, self._shape)


def _attend(layer: Any, queries: torch.Tensor, hidden: torch.Tensor, grid: _Grid) -> torch.Tensor:
    attention = layer.attention.self

    def by_head(values: torch.Tensor) -> torch.Tensor:
        return values.unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2)

    asked = by_head(queries)
    keys = by_head(grid.pad(attention.key(hidden)))
    values = by_head(grid.pad(attention.value(hidden)))
    rate = attention.dropout.p if layer.training else 0.0
    if layer.training and hidden.is_cpu:
        # On a CPU the fused kernel's backward pass is slow for rows this short.
        scores = (asked * asked.shape[-1] ** -0.5) @ keys.mT
        if grid.mask is not None:
            scores = scores.masked_fill_(~grid.mask, -torch.inf)
        attended = dropout(scores.softmax(dim=-1), rate) @ values
    else:
        attended = scaled_dot_product_attention(asked, keys, values, grid.mask, rate)
    return attended.transpose(1, 2).flatten(2)


def _feed_forward(layer: Any, attended: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    hidden = layer.attention.output(attended, residual)
    return layer.output(layer.intermediate(hidden), hidden)
