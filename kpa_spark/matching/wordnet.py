"""Synonyms and antonyms from WordNet's data files.

NLTK's reader needs a file that Debian's package lacks, so the four data files are read here.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from kpa_spark.errors import InputError

_FILES = {"n": "data.noun", "v": "data.verb", "a": "data.adj", "r": "data.adv"}
_USUAL = (
    Path("/usr/share/wordnet"),
    Path.home() / "nltk_data/corpora/wordnet",
    Path(sys.prefix, "nltk_data/corpora/wordnet"),
)


def find_wordnet(given: str | None) -> Path:
    for folder in [Path(given)] if given else _USUAL:
        if all((folder / name).is_file() for name in _FILES.values()):
            return folder
    raise InputError(
        f"WordNet is not in {given or 'its usual places'}. Run `sudo apt-get install "
        "wordnet-base`, or pass --wordnet with a folder that holds data.noun and the like."
    )


def related_words(folder: Path, synonyms: bool, antonyms: bool) -> Iterator[tuple[str, str]]:
    """Pairs of single words, in lower case, in any of their senses."""
    synsets = {
        (kind, line[:8]): _synset(line)
        for kind, name in _FILES.items()
        for line in (folder / name).read_text(encoding="utf-8").splitlines()
        if line[:1].isdigit()
    }
    for members, opposites in synsets.values():
        pairs = [(one, other) for one in members for other in members] if synonyms else []
        for offset, kind, numbers in opposites if antonyms else []:
            # Two hexadecimal numbers from 1: the word in this synset, and that in the other.
            others = synsets[kind.replace("s", "a"), offset][0]
            pairs.append((members[int(numbers[:2], 16) - 1], others[int(numbers[2:], 16) - 1]))
        yield from (pair for pair in pairs if pair[0] != pair[1] and "".join(pair).isalpha())


def _synset(line: str) -> tuple[list[str], list[tuple[str, str, str]]]:
    fields = line.partition("|")[0].lower().split()
    members = [word.partition("(")[0] for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
    return members, re.findall(r" ! (\d{8}) (\w) (\w{4})", line.partition("|")[0])
