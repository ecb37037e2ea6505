"""The optimisation loop, and the tensors that it leaves changed."""

import logging
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors.torch import save_file
from transformers import get_linear_schedule_with_warmup

from kpa_spark.models.device import Device
from kpa_spark.models.folder import WEIGHTS_FILE
from kpa_spark.models.network import LORA_DOWN, LORA_UP

log = logging.getLogger(__name__)
Step = TypeVar("Step")

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
_LORA_SCALE = 2


def optimise(
    model: torch.nn.Module,
    steps: Sequence[Step],
    loss_of: Callable[[Step], torch.Tensor],
    learning_rate: float,
    device: Device,
) -> None:
    """AdamW with 6% warm-up and linear decay, in bf16 where the device has half precision."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, lr=learning_rate, weight_decay=0.01, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, round(0.06 * len(steps)), len(steps))
    half = device.dtype != torch.float32
    started, losses = time.monotonic(), []
    model.train()
    for done, step in enumerate(steps, start=1):
        with torch.autocast(torch.device(device.name).type, torch.bfloat16, enabled=half):
            loss = loss_of(step)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if done % 50 == 0 or done == len(steps):
            minutes = (time.monotonic() - started) / done * (len(steps) - done) / 60
            mean = sum(losses) / len(losses)
            log.info("step %d of %d, loss %.3f, %.0f min left", done, len(steps), mean, minutes)
            losses.clear()
    model.eval()


def shuffled_batches(lengths: Sequence[int], size: int, rng: random.Random) -> list[list[int]]:
    """One epoch of row numbers, in random batches of like length."""
    rows = sorted(range(len(lengths)), key=lambda row: lengths[row] + rng.uniform(0, 2))
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    rng.shuffle(batches)
    return batches


def add_adapter(model: Any, rank: int) -> None:
    """Freeze the model but for its head and a LoRA adapter on every linear layer below it."""
    from peft import LoraConfig, inject_adapter_in_model

    layers = [
        name
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear) and ".layer." in name
    ]
    inject_adapter_in_model(
        LoraConfig(r=rank, lora_alpha=_LORA_SCALE * rank, target_modules=layers), model
    )
    for name, parameter in model.named_parameters():
        if not name.startswith(model.base_model_prefix):
            parameter.requires_grad_(True)


def save_changes(model: torch.nn.Module, out: Path) -> None:
    changes = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            stored = name.replace(".lora_A.default.weight", LORA_DOWN)
            stored = stored.replace(".lora_B.default.weight", LORA_UP)
            scale = _LORA_SCALE if stored.endswith(LORA_UP) else 1
            changes[stored] = (parameter.detach() * scale).to("cpu", torch.float16)
    out.mkdir(parents=True, exist_ok=True)
    save_file(changes, out / WEIGHTS_FILE)
