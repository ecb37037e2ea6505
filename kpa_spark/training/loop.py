"""The optimisation loop, and the model folder that it leaves."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch

from kpa_spark.models.folder import write_spec
from kpa_spark.models.runtime.device import Device, keep_freed_memory
from kpa_spark.training.checkpoint import Checkpoint
from kpa_spark.training.recipe import Recipe, SecovarcRecipe
from kpa_spark.training.weights import save_changes

log = logging.getLogger(__name__)
Step = TypeVar("Step")

_SECONDS_BETWEEN_REPORTS = 30


@dataclass(frozen=True)
class Training:
    recipe: Recipe
    device: Device
    checkpoint: Checkpoint

    @property
    def out(self) -> Path:
        return self.checkpoint.folder

    @property
    def dropout(self) -> dict[str, float]:
        names = ("hidden_dropout_prob", "attention_probs_dropout_prob")
        return dict.fromkeys(names, self.recipe.dropout)

    def precision(self) -> torch.autocast:
        """bf16 where the device has half precision, since fp16 would need its losses scaled."""
        half = self.device.dtype != torch.float32
        return torch.autocast(torch.device(self.device.name).type, torch.bfloat16, enabled=half)

    def optimise(
        self, model: torch.nn.Module, steps: Sequence[Step], loss_of: Callable[[Step], torch.Tensor]
    ) -> None:
        """AdamW with linear warm-up and decay."""
        recipe = self.recipe
        parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        optimiser = torch.optim.AdamW(parameters, weight_decay=recipe.weight_decay, fused=True)
        if first := self.checkpoint.steps_done():
            log.info(f"going on from the checkpoint, after step {first} of {len(steps)}")
            self.checkpoint.restore(optimiser)
        rising = max(1, round(recipe.warm_up * len(steps)))
        progress = _Progress(first, len(steps))
        keep_freed_memory()
        model.train()
        for at in range(first, len(steps)):
            # Seeded by the step, dropout is the same after an interruption.
            torch.manual_seed(recipe.seed * len(steps) + at)
            pace = min((at + 1) / rising, (len(steps) - at) / max(1, len(steps) - rising))
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * pace
            with self.precision():
                loss = loss_of(steps[at])
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            progress.add(at + 1, loss.item())
            self.checkpoint.save_if_due(optimiser, at + 1, last=at + 1 == len(steps))
        model.eval()

    def finish(self, model: torch.nn.Module, **spec: Any) -> None:
        """`model.json` comes last, so a folder without it is unfinished."""
        save_changes(model, self.recipe.base, self.out)
        write_trained_spec(self.out, self.recipe, **spec)
        self.checkpoint.remove()


def write_trained_spec(out: Path, recipe: Recipe | SecovarcRecipe, **spec: Any) -> None:
    settings = recipe.model_dump()
    named = {name: settings.pop(name) for name in ("kind", "base")}
    write_spec(out, {**named, **spec, "recipe": settings})


class _Progress:
    def __init__(self, first: int, total: int) -> None:
        self._first, self._total = first, total
        self._started = self._reported = time.monotonic()
        self._losses: list[float] = []

    def add(self, done: int, loss: float) -> None:
        self._losses.append(loss)
        now = time.monotonic()
        due = now - self._reported >= _SECONDS_BETWEEN_REPORTS
        if due or done in (self._first + 1, self._total):
            minutes = (now - self._started) / (done - self._first) * (self._total - done) / 60
            mean = sum(self._losses) / len(self._losses)
            log.info(f"step {done} of {self._total}, loss {mean:.3f}, {minutes:.0f} min left")
            self._reported, self._losses = now, []
