"""The tables that pass between the stages, each declared once, and the key point itself.

A table is a mapping from its columns to their Spark types. A step ends in `select(*TABLE)`, or
gives `ddl(TABLE)` to the function that makes it. Nothing here imports Spark.
"""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

# The columns that name a group, a key point, and a row's place in the input.
GROUP = ["topic", "stance"]
POINT = [*GROUP, "key_point_id"]
PLACE = ["file", "line"]
# A key point is worded by a model, in one writer's words, or by the user.
WRITTEN, QUOTED, GIVEN = "written", "quoted", "given"
_Key = TypeVar("_Key")


class KeyPoint(NamedTuple):
    """A key point, as users give it and as selection finds it."""

    topic: str
    stance: str
    key_point_id: str
    key_point: str
    parent_id: str | None = None
    # The argument that a generated key point was quoted from, or a typical one. Null if given.
    source_arg_id: str | None = None
    # Sentences that make the point, one a line. They steer the matching beside the wording.
    examples: str | None = None
    # The heading that it stands under, and where its words are from.
    theme: str | None = None
    wording: str = GIVEN

    @property
    def texts(self) -> list[str]:
        """The wording, and then the examples."""
        lines = (line.strip() for line in (self.examples or "").splitlines())
        return [self.key_point, *filter(None, lines)]


def generated_id(topic: str, stance: str, wording: str) -> str:
    """The id of a key point that has none. The same wording gets the same id in every run."""
    content = repr((topic.casefold(), stance, wording))
    return "kp_" + hashlib.sha256(content.encode()).hexdigest()[:10]


def ancestors(parents: Mapping[_Key, _Key | None]) -> dict[_Key, list[_Key]]:
    """Each key's ancestors, nearest first. A link to a missing key or into a cycle is cut."""
    cut = dict(parents)
    lineages = {}
    for key in parents:
        line = [key]
        while (parent := cut[line[-1]]) is not None and parent in cut and parent not in line:
            line.append(parent)
        cut[line[-1]] = None
        lineages[key] = line[1:]
    return lineages


def ddl(table: Mapping[str, str]) -> str:
    """The table as Spark reads a schema."""
    return ", ".join(f"{name} {kind}" for name, kind in table.items())


def _table(columns: str) -> dict[str, str]:
    """A column is text, unless its type follows an equals sign."""
    named = (column.partition("=") for column in columns.split())
    return {name: kind or "string" for name, _, kind in named}


# Who wrote an argument. `weight` is null without weights, and `subsets` has a value for each column
# that is compared.
WRITER = _table("respondent_id weight=double subsets=array<string>")
# One for each input row and text column. `stance` is null where none was given, and `reason` where
# it is usable.
ROWS = WRITER | _table("arg_id file line=long text topic stance given_stance reason")
# What the coded table needs of the same rows. `row` sorts as the input does, `question` counts the
# text columns, and with the first comes the whole input row as JSON, in `cells`.
CELLS = _table("row question=int cells arg_id respondent_id reason")
# What splitting adds to a row. `language` is null for English.
ANSWER = _table(
    "sentences=array<struct<start:int,end:int,sentence:string>> language non_answer=boolean"
)
# The usable rows. Near-copies share a `text_id`, and the most typical of them has the highest
# `typicality`. A stance of "" is no side.
ARGUMENTS = (
    ANSWER
    | WRITER
    | _table(
        "arg_id text topic stance stance_inferred=boolean text_id typicality=long file line=long"
    )
)
# One for each sentence of each argument. Equal sentences of a group share a `sentence_id`.
SENTENCES = _table(
    "arg_id topic stance text_id typicality=long start=int end=int sentence sentence_id"
)
# The sentences that selection sees. `weight` counts the texts that hold one, `arg_id` names one of
# those, and `fresh` says whether it has changed since the previous run.
SAMPLE = _table("sentence_id arg_id weight=long fresh=boolean")
# One for each distinct sentence that has a vector. Outside the sample, its columns are null.
ENCODED = SAMPLE | _table("topic stance sentence stems=array<string> vector_id vector=binary")
# `prompt` is what the cross-encoder reads, and `read` holds the logits that selection has paid for.
# `ancestors` are the key points above it, nearest first. `place` orders a group's key points.
KEY_POINTS = dict.fromkeys(KeyPoint._fields, "string") | _table(
    "ancestors=array<string> prompt vector=binary read=array<struct<sentence:string,logit:float>> "
    "place=long"
)
# What a blend can weigh; `docs/method.md` explains each.
SIGNALS = _table("cosine=double runner_up=double overlap=double point=double denial=double")
# The pairs that pruning keeps. `cheap` is the encoder's log odds, and a `doubtful` pair's score is
# the encoder's only until the cross-encoder has read it. Others keep just ids and score.
PAIRS = SIGNALS | _table(
    "sentence_id sentence key_point_id prompt cheap=double doubtful=boolean score=double"
)
# A large group's student, as `students.py` fits and checks it. `student` is null if it failed.
STUDENTS = _table(
    "topic stance agreement=double checked=long doubted=double margin=double student=binary"
)
# An argument's best sentence for a key point. Those that reach the threshold are the matches.
MATCHES = _table("arg_id key_point_id score=double sentence start=int end=int topic stance")
SCORES = MATCHES | _table("text_id")
# With a budget: each key point's count, and its interval.
ESTIMATES = _table("topic stance key_point_id estimate=double low=double high=double")
# Each key point that has a claim, the number of its `candidates`, and the one that was chosen.
WARRANTS = _table(
    "topic stance key_point_id candidates=long warrant warrant_wording warrant_arg_id "
    "warrant_score=double"
)

# The rest are published; `docs/outputs.md` explains their columns.
UNMATCHED = _table("arg_id text topic stance file line=long non_answer=boolean")
KEPT_ARGUMENTS = _table(
    "arg_id text topic stance stance_inferred=boolean text_id subset file line=long "
    "non_answer=boolean respondent_id weight=double"
)
COVERAGE = _table(
    "topic stance arguments=long matched=long coverage=double distinct_texts=long "
    "stances_inferred=long non_answers=long weighted_answers=double effective_size=double"
)
SUMMARY = _table(
    "topic stance rank=long key_point_id key_point count=long share=double share_low=double "
    "share_high=double estimated=boolean distinct_count=long distinct_share=double parent_id "
    "subtree_count=long stance_inferred=boolean source_arg_id warrant warrant_score=double "
    "warrant_arg_id warrant_scorer examples theme wording base=long "
    "weighted_count=double weighted_share=double warrant_wording "
    "quotes=array<struct<arg_id:string,sentence:string,score:double>>"
)
CODEBOOK = _table("key_point_id key_point topic stance theme parent_id examples")
THEMES = _table("topic stance theme count=long share=double weighted_share=double")
COMPARISON = _table(
    "topic stance key_point_id rank=long key_point subset arguments=long distinct_texts=long "
    "count=long distinct_count=long share=double share_low=double share_high=double "
    "p_value=double q_value=double difference column suppressed=boolean weighted_count=double "
    "weighted_share=double effective_size=double"
)
CHANGES = _table(
    "topic stance key_point_id key_point change previous_count=long count=long "
    "previous_share=double share=double difference=double difference_low=double "
    "difference_high=double previous_base=long base=long previous_low=double previous_high=double "
    "share_low=double share_high=double previous_wording"
)
AUDITED = _table(
    "key_point_id count=long audited_count=double low=double high=double precision=double "
    "recall=double kappa=double topic stance key_point checked=long note audited_share=double "
    "share_low=double share_high=double audited_weighted_count=double weighted_low=double "
    "weighted_high=double"
)
CAMPAIGNS = _table("topic text_id count=long wordings=long arg_id text")
