"""Where WordNet's files are, and the synonyms and antonyms that NLTK reads from them."""

import io
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kpa_spark.errors import InputError

_USUAL = (
    Path("/usr/share/wordnet"),
    Path.home() / "nltk_data/corpora/wordnet",
    Path(sys.prefix, "nltk_data/corpora/wordnet"),
)
# WordNet sorts its entries into so many files by subject, such as that of nouns for animals.
_SUBJECT_FILES = 45


def find_wordnet(given: str | None) -> Path:
    for folder in [Path(given)] if given else _USUAL:
        if all((folder / name).is_file() for name in ("data.noun", "index.noun", "noun.exc")):
            return folder
    raise InputError(
        f"WordNet is not in {given or 'its usual places'}. Run `sudo apt-get install "
        "wordnet-base`, or pass --wordnet with a folder that holds data.noun and the like."
    )


def related_words(folder: Path, synonyms: bool, antonyms: bool) -> Iterator[tuple[str, str]]:
    """Pairs of single words, in lower case, in any of their senses."""
    for synset in _reader(folder).all_synsets():
        for lemma in synset.lemmas():
            related = synset.lemmas() * synonyms + (lemma.antonyms() if antonyms else [])
            pairs = ((lemma.name().lower(), other.name().lower()) for other in related)
            yield from (pair for pair in pairs if pair[0] != pair[1] and "".join(pair).isalpha())


def _reader(folder: Path) -> Any:
    import nltk.data
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class Local(WordNetCorpusReader):
        """Without the subjects' names, which Debian leaves out, and NLTK's own download."""

        def open(self, file: str) -> Any:
            if file == "lexnames":
                return io.StringIO("".join(f"{at} unnamed 0\n" for at in range(_SUBJECT_FILES)))
            return super().open(file)

        def map_wn(self, version: str = "") -> None:
            return None

    # NLTK opens nothing outside its list of folders.
    if (root := str(folder.resolve())) not in nltk.data.path:
        nltk.data.path.append(root)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        return Local(root, None)
