"""Batches of like length under a token budget."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
import torch

from kpa_spark.models.runtime.device import Device

Tokens = Mapping[str, Sequence[Sequence[int]]]
Batch = dict[str, torch.Tensor]
Result = TypeVar("Result")

# A batch that already has this many tokens keeps a CPU busy, so it closes rather than be padded.
_WORTH_A_BATCH = 0.375
_ROWS_TOKENISED = 4096


def length_batches(lengths: Sequence[int], token_budget: int) -> Iterator[list[int]]:
    """Row numbers, longest first, in batches whose padded size is within the budget."""
    batch: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        width = lengths[batch[0]] if batch else 0
        size = width * len(batch)
        full = size + width > token_budget
        if batch and (full or (lengths[row] < width and size >= _WORTH_A_BATCH * token_budget)):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def pad(tokens: Tokens, rows: Sequence[int], pad_id: int, device: str) -> Batch:
    width = max(len(tokens["input_ids"][row]) for row in rows)
    batch = {}
    for name, values in tokens.items():
        padded = np.full((len(rows), width), pad_id if name == "input_ids" else 0, dtype=np.int64)
        for line, row in zip(padded, rows, strict=True):
            line[: len(values[row])] = values[row]
        batch[name] = torch.from_numpy(padded).to(device)
    return batch


def run_batched(
    forward: Callable[[Batch], torch.Tensor],
    tokenize: Callable[..., tuple[Tokens, list[int]]],
    columns: Sequence[Sequence[str]],
    pad_id: int,
    device: Device,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Row numbers and their float32 outputs. A thread tokenises the next rows meanwhile."""

    def tokenised(start: int) -> tuple[Tokens, list[int]]:
        return tokenize(*(column[start : start + _ROWS_TOKENISED] for column in columns))

    starts, budget = range(0, len(columns[0]), _ROWS_TOKENISED), device.token_budget
    with ThreadPoolExecutor(1) as thread:
        for start, (tokens, owners) in zip(starts, thread.map(tokenised, starts), strict=True):
            run = partial(_run, forward, tokens, pad_id, device.name)
            (order, outputs), budget = within_memory(run, budget)
            yield start + np.array(owners)[order], outputs


def within_memory(run: Callable[[int], Result], budget: int) -> tuple[Result, int]:
    """What `run` gives for a budget of tokens, which is halved until it fits, and that budget."""
    while True:
        try:
            return run(budget), budget
        except torch.OutOfMemoryError:
            if budget == 1:
                raise
            budget //= 2


@torch.inference_mode()
def _run(
    forward: Callable[[Batch], torch.Tensor], tokens: Tokens, pad_id: int, device: str, budget: int
) -> tuple[list[int], np.ndarray]:
    order: list[int] = []
    outputs = []
    for rows in length_batches([len(ids) for ids in tokens["input_ids"]], budget):
        outputs.append(forward(pad(tokens, rows, pad_id, device)).float())
        order += rows
    return order, torch.cat(outputs).cpu().numpy()
