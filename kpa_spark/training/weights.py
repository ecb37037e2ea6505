"""Which tensors training changes, and how they are stored."""

import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from kpa_spark.errors import InputError
from kpa_spark.models.folder import WEIGHTS_FILE, ModelFolder
from kpa_spark.models.network import LORA_DOWN, LORA_UP

_RANK, _SCALE = 16, 2


def add_adapter(model: Any, top_layers: int = 0) -> None:
    """Freeze the model but for its head and a LoRA adapter on the linear layers below it."""
    from peft import LoraConfig, inject_adapter_in_model

    lowest = model.config.num_hidden_layers - top_layers if top_layers else 0
    layers = [
        name
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear)
        and (number := re.search(r"\.layer\.(\d+)\.", name))
        and int(number[1]) >= lowest
    ]
    inject_adapter_in_model(
        LoraConfig(r=_RANK, lora_alpha=_SCALE * _RANK, target_modules=layers), model
    )
    for name, parameter in model.named_parameters():
        if not name.startswith(model.base_model_prefix):
            parameter.requires_grad_(True)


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


def save_changes(model: torch.nn.Module, out: Path) -> None:
    changes = {
        name: (parameter.detach() * _scale(name)).to("cpu", torch.float16)
        for name, parameter in _trained(model).items()
    }
    save_file(changes, out / WEIGHTS_FILE)


@torch.no_grad()
def load_changes(model: torch.nn.Module, start: ModelFolder) -> None:
    """Go on from a trained model."""
    parameters = _trained(model)
    for name, tensor in load_file(start.path / WEIGHTS_FILE).items():
        if name not in parameters:
            raise InputError(
                f"The model in {start.path} was trained in other layers than this recipe trains. "
                "Use a recipe with the tune and top_layers of its model.json."
            )
        parameters[name].copy_(tensor.float() / _scale(name))


def _trained(model: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {
        name.replace(".lora_A.default.weight", LORA_DOWN).replace(
            ".lora_B.default.weight", LORA_UP
        ): parameter
        for name, parameter in model.named_parameters()
        if parameter.requires_grad
    }


def _scale(name: str) -> int:
    return _SCALE if name.endswith(LORA_UP) else 1
