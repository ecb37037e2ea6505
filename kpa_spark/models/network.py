"""A base transformer with trained changes applied to it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from safetensors.torch import load_file

from kpa_spark.errors import InputError, is_out_of_memory
from kpa_spark.models.folder import ROLES_HEAD, WEIGHTS_FILE, ModelFolder
from kpa_spark.models.runtime.bare import Bare, is_supported, read_tensors
from kpa_spark.models.runtime.deberta import narrow_positions
from kpa_spark.models.runtime.device import Device
from kpa_spark.models.runtime.hub import fetch_base
from kpa_spark.models.runtime.int8 import Int8Product, NoInt8Error
from kpa_spark.models.tokenizer import Tokenizer

# An adapter stores two thin matrices per layer, whose product is added to the layer's weight.
LORA_DOWN, LORA_UP = ".lora_down", ".lora_up"
# A matrix that is tuned whole is stored as its change from the base: 8-bit levels, times a step for
# each row. The change is small, so that is finer than the matrix itself would be in 16 bits.
LEVELS, STEPS = ".levels", ".steps"
CLASSIFIER = "AutoModelForSequenceClassification"
ONE_LOGIT = {"num_labels": 1, "ignore_mismatched_sizes": True}
_WORDS = "embeddings.word_embeddings.weight"


@cache
def read_config(base: str) -> dict[str, Any]:
    return json.loads((fetch_base(base) / "config.json").read_text(encoding="utf-8"))


def load_tokenizer(base: str, cased: bool = False) -> Tokenizer:
    return Tokenizer(fetch_base(base), read_config(base), cased)


def load_network(folder: ModelFolder, device: Device, with_head: bool, tuned: bool = True) -> Any:
    """The model for inference: a `Packed` network for BERT and RoBERTa, or else transformers'."""
    if is_supported(config := read_config(folder.base)):
        bare = Bare(trained_tensors(folder) if tuned else base_tensors(folder.base), config, device)
        return bare.network(with_head, Int8Product) if device.int8 else bare.network(with_head)
    if device.int8:
        raise NoInt8Error
    if with_head:
        return load_trained(folder, CLASSIFIER, **ONE_LOGIT)
    return load_trained(folder) if tuned else load_base(folder.base)


def load_base(name: str, architecture: str = "AutoModel", **config: Any) -> Any:
    """The model as transformers builds it, in float32."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = getattr(transformers, architecture).from_pretrained(
        fetch_base(name), use_safetensors=True, trust_remote_code=False, **config
    )
    narrow_positions(model)
    return model.float().eval()


def load_trained(folder: ModelFolder, architecture: str = "AutoModel", **config: Any) -> Any:
    model = load_base(folder.base, architecture, **config)
    with _fitting(folder):
        merge(dict(model.named_parameters()), load_file(folder.path / WEIGHTS_FILE))
    return model


def base_tensors(base: str) -> dict[str, torch.Tensor]:
    """Only the word table stays in its file, so that rows which no text uses take no memory."""
    file = fetch_base(base) / "model.safetensors"
    words = read_tensors(file)[_WORDS].float()
    return {
        name: words if name == _WORDS else tensor.to(torch.float32, copy=True)
        for name, tensor in read_tensors(file).items()
        if not name.startswith(("lm_head.", "cls."))
    }


def trained_tensors(folder: ModelFolder) -> dict[str, torch.Tensor]:
    tensors, changes = base_tensors(folder.base), read_tensors(folder.path / WEIGHTS_FILE)
    # The base may have no head, or one of another size.
    for name, change in changes.items():
        if name.startswith(("classifier.", "pooler.")):
            tensors[name] = change.float()
    with _fitting(folder):
        merge(tensors, changes)
    return tensors


def trained_in_place(folder: ModelFolder) -> dict[str, torch.Tensor]:
    """A large model's tensors. Those that training left alone stay in the base's file."""
    stored = load_file(fetch_base(folder.base) / "model.safetensors")
    tensors = {name: tensor.float() for name, tensor in stored.items()}
    with _fitting(folder):
        merge(tensors, load_file(folder.path / WEIGHTS_FILE))
    return tensors


@torch.no_grad()
def merge(parameters: Mapping[str, torch.Tensor], changes: Mapping[str, torch.Tensor]) -> None:
    """Add adapters and changes to the weights, and replace the tensors stored whole."""
    for name, tensor in changes.items():
        if name.endswith(LORA_DOWN):
            layer = name.removesuffix(LORA_DOWN)
            parameters[f"{layer}.weight"].addmm_(changes[layer + LORA_UP].float(), tensor.float())
        elif name.endswith(LEVELS):
            matrix = name.removesuffix(LEVELS)
            parameters[matrix].add_((tensor * changes[matrix + STEPS]).to(parameters[matrix]))
        elif not name.endswith((LORA_UP, STEPS)) and name != ROLES_HEAD:
            parameters[name].copy_(tensor)


@contextmanager
def _fitting(folder: ModelFolder) -> Iterator[None]:
    try:
        yield
    except (KeyError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        raise InputError(
            f"The weights in {folder.path} do not fit the base model {folder.base} ({error}). "
            "Name the base model that they were trained on in model.json."
        ) from error
