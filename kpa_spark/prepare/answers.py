"""A text's sentences and its language, and whether it is an answer at all."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from kpa_spark.config import Settings
from kpa_spark.models.form import LONGEST_NON_ANSWER, form_model
from kpa_spark.prepare.text.language import is_english, other_language
from kpa_spark.prepare.text.markup import mask
from kpa_spark.prepare.text.splitting import Sentence, has_words, splitter
from kpa_spark.prepare.text.tokens import stems

# No non-answer that the form model has learnt from has more stems that all the others lack.
_MOST_NEW_STEMS = 3
# Gives the form model's logit that each text is a non-answer.
Asker = Callable[[list[str]], np.ndarray]


class Answer(NamedTuple):
    # A non-answer has none.
    sentences: list[Sentence]
    # Only where it is not English.
    language: str | None
    non_answer: bool


def read_answers(
    texts: Sequence[str],
    ends: Iterable[Iterable[int] | None],
    settings: Settings,
    ask: Asker | None,
) -> list[Answer]:
    """`ends` are as for `split`. Without `ask`, only texts without words are non-answers."""
    found = list(map(splitter(settings.text.split, settings.multilingual), texts, ends))
    contents = [" ".join(sentence.sentence for sentence in each) for each in found]
    languages = list(map(other_language, contents))
    blank = [
        not has_words(said) and _is_blank(text) for text, said in zip(texts, contents, strict=True)
    ]
    short = [
        at
        for at, said in enumerate(contents)
        if has_words(said) and not languages[at] and _is_worth_asking(said, settings.multilingual)
    ]
    if ask and short:
        for at, logit in zip(short, ask([contents[at] for at in short]), strict=True):
            blank[at] = bool(logit > 0)
    return [
        Answer([] if is_blank else sentences, language, is_blank)
        for sentences, language, is_blank in zip(found, languages, blank, strict=True)
    ]


def only_english(ask: Asker) -> Asker:
    """Any other text is not read, and gets the logit 0."""

    def asked(texts: list[str]) -> np.ndarray:
        logits, read = np.zeros(len(texts)), [at for at, t in enumerate(texts) if is_english(t)]
        logits[read] = ask([texts[at] for at in read])
        return logits

    return asked


def _is_worth_asking(text: str, multilingual: bool) -> bool:
    """To ask costs as much as to encode the text. Only its words tell that "n/a" is English."""
    if len(text.split()) > LONGEST_NON_ANSWER:
        return False
    new = stems(text) - _non_answer_stems()
    return len(new) <= _MOST_NEW_STEMS and not (multilingual and new and not is_english(text))


@cache
def _non_answer_stems() -> frozenset[str]:
    return frozenset(form_model().spec["non_answer_stems"].split())


def _is_blank(text: str) -> bool:
    """A mark such as "10/10", or an emoji, is an answer, though it makes no point."""
    return not any(unicodedata.category(character) in ("Nd", "So") for character in mask(text))
