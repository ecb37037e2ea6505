"""Train SECOVARC as Kim et al. (2018) did: one warrant at a time, keeping the best epoch."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from kpa_spark.models.folder import WORD_ENCODERS
from kpa_spark.models.runtime.device import Device, keep_freed_memory
from kpa_spark.training.recipe import SecovarcRecipe
from kpa_spark.warrants.accuracy import accuracy, remembering, triples
from kpa_spark.warrants.score import TRIPLE
from kpa_spark.warrants.secovarc import Head, Secovarc
from kpa_spark.warrants.token_encoders import HubEncoder, WordEncoder, split_words
from kpa_spark.warrants.training.word_files import load_cove, read_glove

log = logging.getLogger(__name__)

_INITIAL_RANGE = 0.005
# About the spread of GloVe's own values.
_RANDOM_WORD_SPREAD = 0.4
# Beyond the training data's words, the model keeps these many of GloVe's for new text.
_COMMONEST_WORDS = 100_000


class SecovarcTrainer:
    """Holds the untrained encoder, so that several seeds load and encode only once."""

    def __init__(self, recipe: SecovarcRecipe, choices: pd.DataFrame, device: Device) -> None:
        self.recipe, self._rows, self._device = recipe, triples(choices), device
        self._encoder = (
            self._word_encoder()
            if recipe.base in WORD_ENCODERS
            else HubEncoder(recipe.base, recipe.prompt)
        )
        self._encoder_rate = recipe.encoder_learning_rate
        if self._encoder_rate is None:
            self._encoder_rate = recipe.learning_rate if recipe.base in WORD_ENCODERS else 0.0
        if not self._encoder_rate:
            self._encoder.requires_grad_(False)
        untuned = Secovarc(self._encoder, Head(1, False, 0.0), recipe.pooling, device)
        self._untuned = remembering(
            torch.no_grad()(lambda texts: untuned.pooled(texts).cpu().numpy())
        )

    def train(self, dev: pd.DataFrame, seed: int) -> tuple[Secovarc, int]:
        """The model as it was after the epoch with the best accuracy on `dev`, and that epoch."""
        recipe, model = self.recipe, self._untrained(seed)
        groups = [(model.head, recipe.learning_rate), (model.encoder, self._encoder_rate)]
        optimiser = torch.optim.Adam(
            [{"params": _tuned(part), "lr": rate} for part, rate in groups if rate],
            weight_decay=recipe.l2,
            fused=True,
        )
        keep_freed_memory()
        best, kept, chosen = -1.0, [], 0
        for epoch in range(1, recipe.epochs + 1):
            model.train()
            model.encoder.train(bool(self._encoder_rate))
            for batch in self._batches():
                rows = self._rows.iloc[batch.numpy()]
                logits = self._logits(model, *(list(rows[name]) for name in TRIPLE))
                right = logits.new_tensor(list(rows["right"]))
                binary_cross_entropy_with_logits(logits, right).backward()
                optimiser.step()
                optimiser.zero_grad()
            measured = self.measure(model.eval(), dev)
            log.info(f"seed {seed}, epoch {epoch} of {recipe.epochs}, accuracy {measured:.3f}")
            if measured > best:
                best, kept, chosen = measured, [p.detach().half() for p in _tuned(model)], epoch
        for parameter, values in zip(_tuned(model), kept, strict=True):
            parameter.data = values.float()
        return model, chosen

    @torch.no_grad()
    def measure(self, model: Secovarc, choices: pd.DataFrame) -> float:
        return accuracy(lambda *columns: self._logits(model, *columns).cpu().numpy(), choices)

    def _batches(self) -> Sequence[torch.Tensor]:
        """An item's two warrants share a batch, so that what they have in common cancels out."""
        first = torch.randperm(len(self._rows) // 2)
        return torch.stack([first, first + len(first)], 1).flatten().split(self.recipe.batch_size)

    def _logits(self, model: Secovarc, *columns: Sequence[str]) -> torch.Tensor:
        places, texts = pd.factorize(np.array(columns, dtype=object).ravel())
        if self._encoder_rate:
            pooled = model.pooled(list(texts))
        else:
            pooled = torch.from_numpy(self._untuned(list(texts))).to(self._device.name)
        return model.head(*model.standardised(pooled)[places].unflatten(0, (len(columns), -1)))

    def _untrained(self, seed: int) -> Secovarc:
        torch.manual_seed(seed)
        recipe = self.recipe
        encoder = copy.deepcopy(self._encoder) if self._encoder_rate else self._encoder
        head = Head(encoder.size, recipe.heuristics, recipe.dropout)
        _initialise(head)
        if recipe.base == "bilstm" and isinstance(encoder, WordEncoder) and encoder.lstm:
            _initialise(encoder.lstm)
        model = Secovarc(encoder, head, recipe.pooling, self._device)
        if recipe.standardise and isinstance(encoder, HubEncoder):
            texts = self._rows[TRIPLE].to_numpy().ravel()
            model.standardise_as(torch.from_numpy(self._untuned(texts)))
        return model

    @torch.no_grad()
    def _word_encoder(self) -> WordEncoder:
        recipe = self.recipe
        seen = {word for name in TRIPLE for text in self._rows[name] for word in split_words(text)}
        glove = read_glove(Path(recipe.glove), seen, _COMMONEST_WORDS) if recipe.glove else {}
        others = [word for word in glove if word not in seen]
        encoder = WordEncoder([*sorted(seen), *others], len(seen), recipe.base != "bow")
        encoder.tuned.normal_(0, _RANDOM_WORD_SPREAD, generator=torch.manual_seed(recipe.seed))
        for row, word in zip([*encoder.tuned, *encoder.fixed], encoder.vocabulary, strict=True):
            if word in glove:
                row.copy_(torch.from_numpy(glove[word]))
        if recipe.cove and encoder.lstm:
            load_cove(Path(recipe.cove), encoder.lstm)
        return encoder


def _tuned(module: torch.nn.Module) -> list[torch.nn.Parameter]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


@torch.no_grad()
def _initialise(module: torch.nn.Module) -> None:
    for name, parameter in module.named_parameters():
        if "bias" in name:
            parameter.zero_()
        else:
            parameter.uniform_(-_INITIAL_RANGE, _INITIAL_RANGE)
