"""RoBERTa's forward pass, cut down to what its classification head reads."""

from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

from kpa_spark.models.batching import Batch


def roberta_logits(model: Any, batch: Batch) -> torch.Tensor:
    """The model's own logits, with the last layer computed for the first token alone."""
    present = batch["attention_mask"].bool()
    mask = None if present.all() else present[:, None, None, :]
    heads = model.config.num_attention_heads
    *lower, last = model.roberta.encoder.layer
    hidden = model.roberta.embeddings(input_ids=batch["input_ids"])
    for layer in lower:
        hidden = _layer(layer, hidden, hidden, mask, heads)
    return model.classifier(_layer(last, hidden[:, :1], hidden, mask, heads))


def _layer(
    layer: Any, queries: torch.Tensor, context: torch.Tensor, mask: torch.Tensor | None, heads: int
) -> torch.Tensor:
    def by_head(values: torch.Tensor) -> torch.Tensor:
        return values.unflatten(-1, (heads, -1)).transpose(1, 2)

    project = layer.attention.self
    attended = scaled_dot_product_attention(
        by_head(project.query(queries)),
        by_head(project.key(context)),
        by_head(project.value(context)),
        attn_mask=mask,
    )
    hidden = layer.attention.output(attended.transpose(1, 2).flatten(2), queries)
    return layer.output(layer.intermediate(hidden), hidden)
