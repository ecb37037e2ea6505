"""A base transformer with trained changes applied to it."""

from collections.abc import Mapping
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from kpa_spark.errors import InputError
from kpa_spark.models.folder import WEIGHTS_FILE, ModelFolder
from kpa_spark.models.hub import fetch_base

# An adapter stores two thin matrices per layer, whose product is added to the layer's weight.
LORA_DOWN, LORA_UP = ".lora_down", ".lora_up"
MAX_TOKENS = 512


def load_base(name: str, architecture: Any, **config: Any) -> tuple[Any, Any]:
    """The model, in float32, and its tokenizer."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = fetch_base(name)
    model = architecture.from_pretrained(folder, use_safetensors=True, **config)
    return model.float().eval(), transformers.AutoTokenizer.from_pretrained(folder)


def load_trained(folder: ModelFolder, architecture: Any, **config: Any) -> tuple[Any, Any]:
    model, tokenizer = load_base(folder.base, architecture, **config)
    try:
        merge(model, load_file(folder.path / WEIGHTS_FILE))
    except (KeyError, RuntimeError) as error:
        raise InputError(
            f"The weights in {folder.path} do not fit the base model {folder.base} ({error}). "
            "Name the base model that they were trained on in model.json."
        ) from error
    return model, tokenizer


@torch.no_grad()
def merge(model: torch.nn.Module, changes: Mapping[str, torch.Tensor]) -> None:
    """Fold an adapter into the weights and replace the tensors stored whole."""
    parameters = dict(model.named_parameters())
    for name, tensor in changes.items():
        if name.endswith(LORA_DOWN):
            layer = name.removesuffix(LORA_DOWN)
            parameters[f"{layer}.weight"].addmm_(changes[layer + LORA_UP].float(), tensor.float())
        elif not name.endswith(LORA_UP):
            parameters[name].copy_(tensor)
