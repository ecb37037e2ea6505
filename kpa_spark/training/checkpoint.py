"""The state from which an interrupted training goes on."""

import time
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from kpa_spark.errors import InputError

CHECKPOINT_FILE = "checkpoint.safetensors"
SECONDS_BETWEEN = 120


@dataclass
class Checkpoint:
    folder: Path
    # Equal for two trainings with the same recipe and data.
    fingerprint: str

    def __post_init__(self) -> None:
        self._path, self._saved = self.folder / CHECKPOINT_FILE, time.monotonic()

    def steps_done(self) -> int:
        if not self._path.exists():
            return 0
        try:
            with safe_open(self._path, "pt") as file:
                about = file.metadata() or {}
        except SafetensorError:
            about = {}
        if about.get("fingerprint") != self.fingerprint:
            raise InputError(
                f"{self._path} is from a training with other data or settings. Repeat that "
                "command to go on, or delete the file to start again."
            )
        return int(about["steps"])

    @torch.no_grad()
    def restore(self, optimiser: torch.optim.Optimizer) -> None:
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in load_file(self._path).items():
            place, name = key.split(".")
            state.setdefault(int(place), {})[name] = tensor.clone()
        for number, values in state.items():
            optimiser.param_groups[0]["params"][number].copy_(values.pop("value"))
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})

    def save_if_due(self, optimiser: torch.optim.Optimizer, steps: int, last: bool) -> None:
        if not last and time.monotonic() - self._saved < SECONDS_BETWEEN:
            return
        parameters = optimiser.param_groups[0]["params"]
        tensors = {
            f"{number}.{name}": tensor.detach().cpu()
            for number, state in optimiser.state_dict()["state"].items()
            for name, tensor in (state | {"value": parameters[number]}).items()
        }
        unfinished = self._path.with_suffix(".part")
        save_file(tensors, unfinished, {"fingerprint": self.fingerprint, "steps": str(steps)})
        unfinished.replace(self._path)
        self._saved = time.monotonic()

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
