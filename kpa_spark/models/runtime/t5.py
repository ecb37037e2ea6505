"""Flan-T5 for inference, built from its tensors alone, with beam search.

Beside transformers' `generate`, this spares each worker seconds of imports, and the beams of a
prompt share its keys and values. A test holds the two to the same probabilities.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

import torch
from torch.nn.functional import embedding, gelu, linear, scaled_dot_product_attention

from kpa_spark.models.runtime.batching import Batch
from kpa_spark.models.runtime.int8 import Int8Product

# The keys and the values that one layer attends to.
Memory = tuple[torch.Tensor, torch.Tensor]

_MATRIX = re.compile(r"(?:\.[qkvo]|\.wi_\d|\.wo|^lm_head)\.weight$")


def is_flan_t5(config: Mapping[str, Any]) -> bool:
    return config.get("model_type") == "t5" and config.get("feed_forward_proj") == "gated-gelu"


class T5:
    def __init__(self, tensors: Mapping[str, torch.Tensor], config: Mapping[str, Any]) -> None:
        self._tensors, self._config = dict(tensors), config
        self._in_int8: dict[str, Int8Product] = {}

    @torch.inference_mode()
    def quantise(self, probe: Batch) -> None:
        """Do the matrix products in int8 from now on. The `probe` shows each its range."""
        for name in list(filter(_MATRIX.search, self._tensors)):
            weight = self._tensors.pop(name)
            self._in_int8[name] = Int8Product(weight, weight.new_zeros(len(weight)))
        read, padding = self._read(probe)
        # Each token of the probe is a beam, so that the decoder sees many.
        self._step(probe["input_ids"][..., None], {}, read, padding)

    @torch.inference_mode()
    def search(
        self, batch: Batch, beams: int, most_tokens: int, repeat_cost: float = 0
    ) -> tuple[list[list[tuple[list[int], float]]], torch.Tensor]:
        """Each prompt's answers that end in time, and the log probabilities of all first tokens.

        An answer comes with its own log probability. A token that it has already costs so much
        more, since small models say things twice.
        """
        ids, end = batch["input_ids"], self._config["eos_token_id"]
        read, padding = self._read(batch)
        said: dict[int, Memory] = {}
        found: list[list[tuple[list[int], float]]] = [[] for _ in ids]
        prompts = torch.arange(len(ids), device=ids.device)
        tokens = ids.new_full((len(ids), 1, 1), self._config["decoder_start_token_id"])
        scores = torch.zeros(len(ids), 1, device=ids.device)
        for length in range(most_tokens):
            steps = self._step(tokens, said, read, padding).float().log_softmax(dim=-1)
            if length == 0:
                openings = steps[:, 0].cpu().clone()
            steps.scatter_(2, tokens, steps.gather(2, tokens) - repeat_cost)
            scores, best = (scores[..., None] + steps).flatten(1).topk(beams)
            rows = best // steps.shape[-1] + steps.shape[1] * torch.arange(len(best))[:, None].to(
                best
            )
            tokens = torch.cat(
                [tokens.flatten(0, 1)[rows], best[..., None] % steps.shape[-1]], dim=2
            )
            for row, beam in (tokens[..., -1] == end).nonzero().tolist():
                found[prompts[row]].append(
                    (tokens[row, beam, 1:].tolist(), scores[row, beam].item())
                )
                scores[row, beam] = -math.inf
            going = torch.tensor([len(found[at]) < beams for at in prompts], device=ids.device)
            if not going.any():
                break
            if not going.all():
                prompts, tokens, scores = prompts[going], tokens[going], scores[going]
                read, padding = [(k[going], v[going]) for k, v in read], padding[going]
            rows = rows[going].flatten()
            said = {at: (keys[rows], values[rows]) for at, (keys, values) in said.items()}
        return found, openings

    @property
    def _words(self) -> torch.Tensor:
        return self._tensors["shared.weight"]

    def _read(self, batch: Batch) -> tuple[list[Memory], torch.Tensor]:
        """The prompts as each layer of the decoder sees them, and the bias that hides padding."""
        padding = batch["attention_mask"][:, None, None, :].log().to(self._words.dtype)
        encoded = self._encode(batch["input_ids"], padding)
        layers = (f"decoder.block.{at}" for at in range(self._config["num_decoder_layers"]))
        return [self._memory(f"{own}.layer.1.EncDecAttention", encoded) for own in layers], padding

    def _encode(self, ids: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
        hidden, bias = (
            embedding(ids, self._words),
            self._positions("encoder", ids.shape[1]) + padding,
        )
        for at in range(self._config["num_layers"]):
            name = f"encoder.block.{at}.layer"
            normed, own = self._norm(f"{name}.0.layer_norm", hidden), f"{name}.0.SelfAttention"
            hidden = hidden + self._attend(own, normed, self._memory(own, normed), bias)
            hidden = hidden + self._feed_forward(f"{name}.1", hidden)
        return self._norm("encoder.final_layer_norm", hidden)

    def _step(
        self,
        tokens: torch.Tensor,
        said: dict[int, Memory],
        read: list[Memory],
        padding: torch.Tensor,
    ) -> torch.Tensor:
        """The logits of each beam's next token. `said` grows by the last one."""
        hidden = embedding(tokens[..., -1], self._words)
        bias = self._positions("decoder", tokens.shape[-1])[:, :, -1:]
        for at, prompt in enumerate(read):
            name = f"decoder.block.{at}.layer"
            normed = self._norm(f"{name}.0.layer_norm", hidden).flatten(0, 1)[:, None]
            keys, values = self._memory(own := f"{name}.0.SelfAttention", normed)
            if at in said:
                keys, values = (
                    torch.cat([said[at][0], keys], 2),
                    torch.cat([said[at][1], values], 2),
                )
            said[at] = keys, values
            hidden = hidden + self._attend(own, normed, said[at], bias).view(hidden.shape)
            # To their prompt, the beams are so many positions.
            normed = self._norm(f"{name}.1.layer_norm", hidden)
            hidden = hidden + self._attend(f"{name}.1.EncDecAttention", normed, prompt, padding)
            hidden = hidden + self._feed_forward(f"{name}.2", hidden)
        return self._linear("lm_head", self._norm("decoder.final_layer_norm", hidden))

    def _attend(
        self, name: str, hidden: torch.Tensor, memory: Memory, bias: torch.Tensor
    ) -> torch.Tensor:
        mixed = scaled_dot_product_attention(
            self._heads(f"{name}.q", hidden), *memory, bias, scale=1
        )
        return self._linear(f"{name}.o", mixed.transpose(1, 2).flatten(2))

    def _memory(self, name: str, hidden: torch.Tensor) -> Memory:
        return self._heads(f"{name}.k", hidden), self._heads(f"{name}.v", hidden)

    def _heads(self, name: str, hidden: torch.Tensor) -> torch.Tensor:
        return (
            self._linear(name, hidden).unflatten(2, (self._config["num_heads"], -1)).transpose(1, 2)
        )

    def _feed_forward(self, layer: str, hidden: torch.Tensor) -> torch.Tensor:
        normed, name = self._norm(f"{layer}.layer_norm", hidden), f"{layer}.DenseReluDense"
        gate = gelu(self._linear(f"{name}.wi_0", normed), approximate="tanh")
        return self._linear(f"{name}.wo", gate * self._linear(f"{name}.wi_1", normed))

    def _linear(self, name: str, hidden: torch.Tensor) -> torch.Tensor:
        product = self._in_int8.get(f"{name}.weight")
        return product(hidden) if product else linear(hidden, self._tensors[f"{name}.weight"])

    def _norm(self, name: str, hidden: torch.Tensor) -> torch.Tensor:
        weight, least = self._tensors[f"{name}.weight"], self._config["layer_norm_epsilon"]
        return torch.rms_norm(hidden, weight.shape, weight, least)

    def _positions(self, stack: str, length: int) -> torch.Tensor:
        """Each head's bias for a pair of positions: one for each short distance, fewer for long."""
        table = self._tensors[
            f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        ]
        places = torch.arange(length, device=table.device)
        ahead = places[None, :] - places[:, None]
        # The encoder has half of its buckets for each direction. The decoder only looks back.
        buckets = len(table) // 2 if stack == "encoder" else len(table)
        exact, farthest = buckets // 2, self._config.get("relative_attention_max_distance", 128)
        far = (ahead.abs().clamp_min(exact) / exact).log() / math.log(farthest / exact)
        bucket = (ahead.abs().clamp_max(exact) + (far * (buckets - exact)).long()).clamp_max(
            buckets - 1
        )
        return table[bucket + (len(table) - buckets) * (ahead > 0)].permute(2, 0, 1)[None]
