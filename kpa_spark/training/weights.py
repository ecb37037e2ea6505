"""Which tensors training changes, and how they are stored."""

import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch.nn.functional import linear

from kpa_spark.errors import InputError
from kpa_spark.models.folder import WEIGHTS_FILE, ModelFolder
from kpa_spark.models.network import LEVELS, LORA_UP, STEPS, base_tensors, merge
from kpa_spark.models.runtime.bare import usual_name

_RANK, _SCALE = 16, 2
_WHOLE_MATRIX = re.compile(r"\.layer\.\d+\..*(?:query|key|value|dense)\.weight$")


class _Adapted(torch.nn.Module):
    """A frozen linear layer with LoRA. On a CPU, adding in place makes it faster than peft's."""

    def __init__(self, frozen: torch.nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        down = torch.empty(rank, frozen.in_features).uniform_(-1, 1) / frozen.in_features**0.5
        self.lora_down = torch.nn.Parameter(down)
        self.lora_up = torch.nn.Parameter(torch.zeros(frozen.out_features, rank))

    @property
    def weight(self) -> torch.Tensor:
        """T5 looks up its precision."""
        return self.frozen.weight

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        rows = values.flatten(0, -2)
        result = self.frozen(rows)
        narrow = linear(rows, self.lora_down)
        result.addmm_(narrow, (_SCALE * self.lora_up).T.to(result.dtype))
        return result.unflatten(0, values.shape[:-1])


def add_adapter(model: Any, top_layers: int = 0, rank: int = _RANK) -> None:
    """Freeze the model but for its head and a LoRA adapter on the linear layers below it."""
    model.base_model.requires_grad_(False)
    lowest = model.config.num_hidden_layers - top_layers if top_layers else 0
    for name, module in list(model.named_modules()):
        number = re.search(r"\.(?:layer|block)\.(\d+)\.", name)
        if isinstance(module, torch.nn.Linear) and number and int(number[1]) >= lowest:
            model.set_submodule(name, _Adapted(module, rank))


def entailment_head(model: Any, **mix: float) -> None:
    """Replace an entailment model's three logits by one: their sum, weighted by `mix`."""
    labels = {name.lower(): number for name, number in model.config.label2id.items()}
    *_, head = (module for module in model.modules() if isinstance(module, torch.nn.Linear))
    for name in ("weight", "bias"):
        values = getattr(head, name).detach()
        mixed = torch.stack([weight * values[labels[label]] for label, weight in mix.items()])
        setattr(head, name, torch.nn.Parameter(mixed.sum(dim=0, keepdim=True)))
    head.out_features = 1


def is_entailment_model(config: Any) -> bool:
    return {name.lower() for name in config.label2id} == {"entailment", "neutral", "contradiction"}


def save_changes(model: torch.nn.Module, base: str, out: Path) -> None:
    trained = {name: tensor.detach().cpu() for name, tensor in _trained(model).items()}
    tuned = [name for name in trained if _WHOLE_MATRIX.search(name)]
    before = base_tensors(base) if tuned else {}
    changes: dict[str, torch.Tensor] = {}
    for name, tensor in trained.items():
        if name in tuned and usual_name(name) in before:
            change = tensor - before[usual_name(name)]
            steps = change.abs().amax(dim=1, keepdim=True).clamp_min(1e-12) / 127
            changes |= {name + LEVELS: (change / steps).round().to(torch.int8), name + STEPS: steps}
        else:
            changes[name] = as_stored(name, tensor).half()
    # save_file would make it unreadable to the other users that executors run as.
    (out / WEIGHTS_FILE).write_bytes(save(changes))


@torch.no_grad()
def load_changes(model: torch.nn.Module, start: ModelFolder) -> None:
    """Go on from a trained model. `model` holds its base's weights."""
    parameters, stored = _trained(model), load_file(start.path / WEIGHTS_FILE)
    for name, tensor in stored.items():
        own = name.removesuffix(LEVELS).removesuffix(STEPS)
        if own not in parameters:
            raise InputError(
                f"The model in {start.path} was trained in other layers than this recipe trains. "
                "Use a recipe with the tune and top_layers of its model.json."
            )
        if own == name:
            parameters[name].copy_(tensor.float() / _scale(name))
    merge(parameters, {name: stored[name] for name in stored.keys() - parameters.keys()})


def as_stored(name: str, tensor: torch.Tensor) -> torch.Tensor:
    """An adapter's scale goes into its matrices, so that loading need not know of it."""
    return tensor * _scale(name)


def _trained(model: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: tensor for name, tensor in model.named_parameters() if tensor.requires_grad}


def _scale(name: str) -> int:
    return _SCALE if name.endswith(LORA_UP) else 1
