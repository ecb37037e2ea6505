"""What SECOVARC can read a sentence with. Each gives one vector per token."""

import re
from collections.abc import Sequence

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from kpa_spark.models.network import load_base, load_tokenizer
from kpa_spark.models.runtime.batching import Batch, Tokens

WORD_SIZE = 300
# As GloVe's corpus was split: "don't" is "do" and "n't".
_TOKEN = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+|\S")


class HubEncoder(torch.nn.Module):
    """A pretrained transformer, or the encoder half of one that translates.

    It may read each sentence with a fixed `prompt` as the second text. An entailment model then
    sets the sentence against that, so "This is good." brings out whether it praises or blames.
    """

    def __init__(self, base: str, prompt: str | None = None) -> None:
        super().__init__()
        self._prompt = prompt
        model, self._tokenizer = load_base(base), load_tokenizer(base, cased=True)
        self.size: int = model.config.hidden_size
        self.pad_id: int = self._tokenizer.pad_id
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model

    def tokenize(self, texts: Sequence[str]) -> tuple[Tokens, list[int]]:
        if not self._prompt:
            return self._tokenizer.texts([text.lower() for text in texts])
        ended = [f"{text.lower().rstrip('. ')}." for text in texts]
        return self._tokenizer.pairs(ended, [self._prompt] * len(texts))

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.model(**batch).last_hidden_state


class WordEncoder(torch.nn.Module):
    """Word vectors, alone or under a two-layer Bi-LSTM of CoVe's shape.

    The first `tuned` words are those of the training data. The others keep their vectors, and a
    word that is not listed has zeros.
    """

    pad_id = 0

    def __init__(self, vocabulary: Sequence[str], tuned: int, recurrent: bool) -> None:
        super().__init__()
        self.vocabulary = list(vocabulary)
        self._ids = {word: number for number, word in enumerate(vocabulary, start=1)}
        self.tuned = torch.nn.Parameter(torch.zeros(tuned, WORD_SIZE))
        self.fixed = torch.nn.Parameter(torch.zeros(len(vocabulary) - tuned, WORD_SIZE), False)
        self.lstm = cove_lstm() if recurrent else None
        self.size = 2 * WORD_SIZE if recurrent else WORD_SIZE

    def tokenize(self, texts: Sequence[str]) -> tuple[Tokens, list[int]]:
        ids = [[self._ids.get(word, 0) for word in split_words(text)] or [0] for text in texts]
        masks = [[1] * len(row) for row in ids]
        return {"input_ids": ids, "attention_mask": masks}, list(range(len(ids)))

    def forward(self, batch: Batch) -> torch.Tensor:
        rows = batch["input_ids"] - 1
        vectors = self.tuned.new_zeros(*rows.shape, WORD_SIZE)
        for table in (self.tuned, self.fixed):
            within = (rows >= 0) & (rows < len(table))
            vectors[within] = table[rows[within]]
            rows = rows - len(table)
        if self.lstm is None:
            return vectors
        # Packed, the backward direction starts at each sentence's own end, not in the padding.
        lengths = batch["attention_mask"].sum(dim=1).cpu()
        packed = pack_padded_sequence(vectors, lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]


def cove_lstm() -> torch.nn.LSTM:
    return torch.nn.LSTM(WORD_SIZE, WORD_SIZE, num_layers=2, bidirectional=True, batch_first=True)


def split_words(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("\u2019", "'"))
