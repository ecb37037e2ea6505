"""Every setting, with its default and its line of help."""

import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


def listed(names: str | list[str] | None) -> list[str]:
    """The values of a setting that may be repeated, each once."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Input(_Section):
    text_column: str | list[str] | None = Field(
        default=None, description="the column that holds the text; repeat it for several questions"
    )
    id_column: str | None = Field(default=None, description="the column that holds the ids")
    topic_column: str | None = Field(default=None, description="the column that holds the topic")
    stance_column: str | None = Field(default=None, description="the column that holds pro or con")
    weight_column: str | None = Field(default=None, description="the column that holds the weights")
    topic: str | None = Field(default=None, description="the topic of the arguments that have none")
    stance_zero: Literal["con", "neutral"] | None = Field(
        default=None, description="what the stance 0 means, where the others are all 1"
    )
    format: Literal["csv", "tsv", "xlsx", "json", "jsonl", "txt", "parquet"] | None = Field(
        default=None, description="the input's format, where its file names do not tell"
    )
    encoding: str | None = Field(
        default=None, description="of text files in neither Unicode nor Windows-1252: shift_jis"
    )
    review: str | None = Field(default=None, description="a file of edits, from `kpa review`")
    codes: str | None = Field(
        default=None, description="a file of arguments that a person coded, to learn from"
    )
    max_unreadable: float = Field(
        default=0.5, ge=0, le=1, description="the share of unreadable rows that stops the run"
    )

    @property
    def text_columns(self) -> list[str]:
        return listed(self.text_column)

    @model_validator(mode="after")
    def _known(self) -> Self:
        try:
            " ".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"no encoding is called {self.encoding!r}; pass one such as cp1251 or shift_jis"
            ) from None
        return self


class Text(_Section):
    backend: Literal["python", "spark-nlp"] = Field(
        default="python", description="what finds sentences and stems"
    )
    spark_nlp_jar: str | None = Field(
        default=None, description="Spark NLP's jar or Maven coordinate"
    )
    split: bool | None = Field(
        default=None,
        description="match sentence by sentence (default, but for the paper's systems)",
    )
    other_languages: Literal["reject", "keep"] = Field(
        default="reject",
        description="without --multilingual, what to do with text that is not in English",
    )
    infer_stance: Literal["auto", "always", "never"] = Field(
        default="auto",
        description="fill in a missing stance; auto does so where the topic is a claim",
    )
    campaign_size: int = Field(default=10, ge=2, description="near-copies that make a campaign")


class Selection(_Section):
    granularity: Literal["fine", "normal", "coarse"] = Field(
        default="normal", description="how finely points are told apart"
    )
    max_points: int | None = Field(
        default=None, ge=1, description="most key points of a group (default: 150)"
    )
    min_points: int | None = Field(
        default=None, ge=1, description="fewest key points, if the arguments allow (default: 3)"
    )
    min_count: int | None = Field(
        default=None, ge=1, description="fewest arguments behind a generated key point"
    )
    sample_size: int = Field(
        default=3000, ge=10, le=20_000, description="sentences per topic and stance to select from"
    )
    wording: Literal["written", "quoted"] | None = Field(
        default=None,
        description="written lets a model word key points and themes; quoted keeps to writers' "
        "words (default: quoted in fast, and else written)",
    )
    wording_model: str = Field(default="writer", description="a folder from `kpa train writer`")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_points and self.max_points and self.min_points > self.max_points:
            raise ValueError("min_points is above max_points; lower one or raise the other")
        return self


class Llm(_Section):
    llm_url: str | None = Field(
        default=None,
        description="an OpenAI-compatible server, such as http://localhost:8000/v1, which is sent "
        "a sample of the text; its key is read from OPENAI_API_KEY",
    )
    llm_model: str | None = Field(default=None, description="the model's name on that server")
    llm_timeout: float = Field(default=180.0, gt=0, description="seconds until a call is retried")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.llm_url) != bool(self.llm_model):
            raise ValueError("llm_url and llm_model go together; give both")
        # The settings are stored with the run, so they may hold no secret.
        if self.llm_url and not re.fullmatch(r"https?://[^\s@?#/]+(/[^\s?#]*)?", self.llm_url):
            raise ValueError(
                "write llm_url as in http://localhost:8000/v1, and put any key in OPENAI_API_KEY"
            )
        return self


# The score at which wrong and missed matches cancel, whichever model gave it.
EVEN = 0.45
POLICIES = {"strict": 0.7, "normal": EVEN, "loose": 0.25}


class Matching(_Section):
    matcher: str | None = Field(
        default=None,
        description="random, overlap or a folder from `kpa train`; replaces --profile",
    )
    pruning: Literal["blend", "overlap", "none"] | None = Field(
        default=None,
        description="what ranks a sentence's key points before scoring (default: blend, and none "
        "for the paper's systems)",
    )
    top_k: int = Field(default=3, ge=1, description="key points that pruning keeps per sentence")
    match_policy: Literal["strict", "normal", "loose"] = Field(
        default="normal", description="strict gives surer, smaller counts; loose misses fewer"
    )
    threshold: float | None = Field(
        default=None, gt=0, lt=1, description="least score of a match; replaces --match-policy"
    )
    cascade: bool | None = Field(
        default=None,
        description="let the encoder decide the pairs that it is sure of (default in balanced)",
    )
    student: Literal["auto", "always", "never"] | None = Field(
        default=None,
        description="let a model fitted in the run spare the encoder; auto does so for large "
        "groups on CPUs (default: auto, unless a cross-encoder reads every pair)",
    )
    budget: int | None = Field(
        default=None, ge=1, description="most pairs that RoBERTa scores; counts become estimates"
    )
    chunk_pairs: int = Field(
        default=2_000_000, ge=1, description="most pairs scored and written at a time"
    )

    @property
    def least_score(self) -> float:
        return self.threshold or POLICIES[self.match_policy]


class Overlap(_Section):
    stemming: bool = Field(default=True, description="with --matcher overlap, compare stems")
    drop_stop_words: bool = Field(default=True, description='ignore stop words, but for "not"')
    synonyms: bool = Field(default=False, description="count WordNet's synonyms as shared")
    antonyms: bool = Field(default=False, description="count WordNet's antonyms as shared")
    wordnet: str | None = Field(default=None, description="the folder of WordNet's data files")


class Warrants(_Section):
    mine_warrants: bool = Field(
        default=False,
        description="find each key point's warrant: quoted from the arguments, or written",
    )
    write_warrants: bool | None = Field(
        default=None,
        description="let a model propose warrants (default: with --mine-warrants, where key points "
        "are written)",
    )
    warrant_model: str = Field(
        default="secovarc",
        description="what scores warrants: secovarc, roberta or a folder from `kpa train`",
    )
    warrant_checker: str = Field(
        default="roberta",
        description="what checks a key point's best warrants: roberta, a folder, or none",
    )
    warrant_writer: str = Field(
        default="warrant_writer", description="a folder from `kpa train warrant-writer`"
    )

    @property
    def are_sought(self) -> bool:
        """Even where the user gives no candidates."""
        return self.mine_warrants or bool(self.write_warrants)


class WarrantInput(_Section):
    claim_column: str | None = Field(default=None, description="the column that holds the claim")
    reason_column: str | None = Field(default=None, description="the column that holds the reason")
    warrant0_column: str | None = Field(default=None, description="the first of two warrants")
    warrant1_column: str | None = Field(default=None, description="the second of two warrants")
    warrant_column: str | None = Field(default=None, description="a row's only warrant")


class Output(_Section):
    rank_by: Literal["count", "distinct"] = Field(
        default="count", description="rank by arguments, or by distinct texts"
    )
    compare_by: str | list[str] | None = Field(
        default=None, description="a column whose values to compare; it may be repeated"
    )
    min_subset: int = Field(default=5, ge=1, description="a subset with fewer answers is hidden")
    quotes: int = Field(default=3, ge=0, le=20, description="quotes per key point")
    redact: bool = Field(
        default=False, description="mask e-mail addresses and phone numbers, but in Parquet"
    )
    track2: bool = Field(default=False, description="also write KPA-2021's track 2 files")


class Settings(_Section):
    profile: Literal["fast", "balanced", "best"] = Field(
        default="balanced",
        description="fast uses the small encoder alone; balanced adds RoBERTa, best a large one",
    )
    multilingual: bool = Field(
        default=False, description="keep every language, and count a point across them"
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto", description="where the models run"
    )
    precision: Literal["auto", "full", "half", "int8"] = Field(
        default="auto", description="auto takes the fastest that the device is built for"
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="seeds the samples")
    input: Input = Input()
    text: Text = Text()
    selection: Selection = Selection()
    llm: Llm = Llm()
    matching: Matching = Matching()
    overlap: Overlap = Overlap()
    warrants: Warrants = Warrants()
    warrant_input: WarrantInput = WarrantInput()
    output: Output = Output()

    @property
    def writes_warrants(self) -> bool:
        usual = self.warrants.mine_warrants and self.selection.wording == "written"
        return usual if self.warrants.write_warrants is None else self.warrants.write_warrants

    def resolved(self, as_in_the_paper: bool, has_cross_encoder: bool = False) -> Self:
        """With no default left open. The paper's systems read every whole argument and pair."""
        split = not as_in_the_paper if self.text.split is None else self.text.split
        pruning = self.matching.pruning or ("none" if as_in_the_paper else "blend")
        usual = self.profile == "balanced" and not self.matching.matcher and pruning == "blend"
        usual = usual and not self.multilingual
        cascade = usual if self.matching.cascade is None else self.matching.cascade
        matching = {"pruning": pruning, "threshold": self.matching.least_score, "cascade": cascade}
        reads_all = as_in_the_paper or (has_cross_encoder and not cascade)
        student = self.matching.student or ("never" if reads_all or self.input.codes else "auto")
        quotes = self.profile == "fast" and not self.llm.llm_url
        wording = self.selection.wording or ("quoted" if quotes else "written")
        return self.model_copy(
            update={
                "selection": self.selection.model_copy(update={"wording": wording}),
                "text": self.text.model_copy(update={"split": split}),
                "matching": self.matching.model_copy(update=matching | {"student": student}),
            }
        )


SECTIONS: dict[str, type[_Section]] = {
    "input": Input,
    "text": Text,
    "selection": Selection,
    "llm": Llm,
    "matching": Matching,
    "overlap": Overlap,
    "warrants": Warrants,
    "warrant_input": WarrantInput,
    "output": Output,
}
