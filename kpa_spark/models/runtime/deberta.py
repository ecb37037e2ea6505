"""Spare DeBERTa the relative positions that a batch cannot hold.

Each layer sets every token against all 512 distances, though a batch of 15 tokens has only 30. For
short texts that is much of the work. A test holds the outputs to those of the plain model.
"""

from typing import Any

import torch


def narrow_positions(model: torch.nn.Module) -> None:
    """Any other architecture is left as it is."""
    for module in model.modules():
        if hasattr(module, "pos_ebd_size"):
            module.register_forward_pre_hook(_narrowed, with_kwargs=True)


def _narrowed(attention: Any, given: tuple, named: dict[str, Any]) -> tuple[tuple, dict[str, Any]]:
    if (table := named.get("rel_embeddings")) is None:
        return given, named
    middle = len(table) // 2
    attention.pos_ebd_size = reach = min(middle, given[0].shape[1])
    return given, named | {"rel_embeddings": table[middle - reach : middle + reach]}
