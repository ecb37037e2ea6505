"""The writer: a small text generator that words a cluster's point, a heading or a warrant.

It only proposes. `selection/` and `warrants/` check each proposal.
"""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.form import form_model
from kpa_spark.models.network import load_tokenizer, read_config, trained_in_place
from kpa_spark.models.runtime.batching import Batch, pad
from kpa_spark.models.runtime.device import Device
from kpa_spark.models.runtime.int8 import PROBE
from kpa_spark.models.runtime.t5 import T5
from kpa_spark.models.tokenizer import Tokenizer

# These bound the work for one cluster, however long its sentences and its topic are.
_WORDS_READ, _TOKENS_WRITTEN = 35, 28
_BEAMS, _WARRANT_BEAMS, _PROMPTS_AT_ONCE = 3, 5, 16
_REPEAT_COST, _FLATTENING = 2.0, 4.0
_SIDES = {"pro": "Comments in favour", "con": "Comments against", "": "Comments"}


def point_prompt(topic: str, stance: str, sentences: Sequence[str]) -> str:
    quoted = " ".join(f'"{_cut(sentence)}"' for sentence in sentences)
    return f"{_topic(topic)}{_SIDES[stance]}: {quoted} Their shared point, in one short sentence:"


def heading_prompt(topic: str, wording: str) -> str:
    return f"{_topic(topic)}Point: {_cut(wording)}. Its theme:"


def warrant_prompt(claim: str, reason: str, general: bool = True) -> str:
    """A `general` warrant is a value or a rule. The others are any fact that makes the link."""
    wanted = "The principle that links them" if general else "The fact that is assumed"
    return f"Claim: {_cut(claim).rstrip('.')}. Reason: {_cut(reason).rstrip('.')}. {wanted}:"


def _topic(topic: str) -> str:
    return f"Topic: {_cut(topic).rstrip('.')}. " if topic else ""


def _cut(text: str) -> str:
    return " ".join(text.split()[:_WORDS_READ])


def as_batch(tokenizer: Tokenizer, texts: Sequence[str], device: Device) -> Batch:
    tokens, owners = tokenizer.texts(texts)
    first_windows = [owners.index(at) for at in range(len(texts))]
    return pad(tokens, first_windows, tokenizer.pad_id, device.name)


class Writer:
    def __init__(self, tensors: dict[str, torch.Tensor], base: str, device: Device) -> None:
        # T5's values overflow fp16.
        dtype = torch.float32 if device.dtype == torch.float32 else torch.bfloat16
        placed = {name: tensor.to(device.name, dtype) for name, tensor in tensors.items()}
        self._network = T5(placed, read_config(base))
        self._tokenizer, self._device = load_tokenizer(base), device
        # Its own vocabulary is of several languages, and has fewer whole words.
        self._english = load_tokenizer(form_model().base)
        if device.int8:
            probe = [point_prompt(point, "", [sentence]) for sentence, point in PROBE[::3]]
            self._network.quantise(as_batch(self._tokenizer, probe, device))

    @classmethod
    def load(cls, folder: ModelFolder, device: Device) -> Self:
        return cls(trained_in_place(folder), folder.base, device)

    def points(
        self, topic: str, stance: str, clusters: Sequence[Sequence[str]]
    ) -> list[dict[str, float]]:
        """A few wordings of the point that each cluster shares, with their log probabilities."""
        return [
            found for found, _ in self._write([point_prompt(topic, stance, c) for c in clusters])
        ]

    def headings(self, topic: str, wordings: Sequence[str]) -> tuple[list[list[str]], np.ndarray]:
        """A few headings that each key point could stand under, and how each could begin.

        The latter is a flattened chance of every token, which is alike for related key points.
        """
        found, openings = zip(
            *self._write([heading_prompt(topic, w) for w in wordings]), strict=True
        )
        return list(map(list, found)), (torch.stack(openings) / _FLATTENING).softmax(dim=1).numpy()

    def warrants(self, claim: str, reasons: Sequence[str]) -> list[dict[str, float]]:
        """A few premises that could link each reason to the claim, with their log probabilities."""
        prompts = [warrant_prompt(claim, reason) for reason in reasons]
        return [found for found, _ in self._write(prompts, _WARRANT_BEAMS)]

    def _write(
        self, prompts: Sequence[str], beams: int = _BEAMS
    ) -> list[tuple[dict[str, float], torch.Tensor]]:
        """Each prompt's answers, the likeliest first, and its first tokens' log probabilities."""
        order, answers = sorted(range(len(prompts)), key=lambda at: len(prompts[at])), {}
        for start in range(0, len(order), _PROMPTS_AT_ONCE):
            rows = order[start : start + _PROMPTS_AT_ONCE]
            batch = as_batch(self._tokenizer, [prompts[at] for at in rows], self._device)
            found = self._network.search(batch, beams, _TOKENS_WRITTEN, _REPEAT_COST)
            for at, own, opening in zip(rows, *found, strict=True):
                own.sort(key=lambda answer: -answer[1] / len(answer[0]))
                texts = self._tokenizer.decode([ids for ids, _ in own])
                chances = zip(texts, (chance for _, chance in own), strict=True)
                real = {t: chance for t, chance in chances if self._has_real_words(t, prompts[at])}
                answers[at] = real, opening
        return [answers[at] for at in range(len(prompts))]

    def _has_real_words(self, answer: str, prompt: str) -> bool:
        """It writes in pieces of words, which can add up to no word. The matcher would not mind."""
        written, read = (set(re.findall(r"[^\W\d_]+", text.lower())) for text in (answer, prompt))
        return all(map(self._english.knows, written - read))
