"""What a multilingual run leaves out, because the model for it reads only English."""

import logging

from kpa_spark.config import Settings
from kpa_spark.prepare.sentences import Split
from kpa_spark.schema import WRITTEN

log = logging.getLogger(__name__)


def skipped_steps(
    settings: Settings, split: Split, summarizes: bool, finds_warrants: bool
) -> dict[str, str]:
    """For the manifest: each step that these settings ask for, and where it does not apply."""
    has_others = bool(split.languages)
    infers = has_others and split.without_stance > 0 and settings.text.infer_stance != "never"
    writes = has_others and summarizes and settings.selection.wording == WRITTEN
    steps = {
        "cross-encoder": (
            settings.profile != "fast" and not settings.matching.matcher,
            "RoBERTa checked no match, in any language. The multilingual encoder decided alone.",
        ),
        "stance": (infers, "No side was inferred in a topic that has text in another language."),
        "non-answers": (has_others, "Replies such as 'no comment' were found only in English."),
        "form": (has_others, "Only English wordings and quotes were judged on how they read."),
        "writer": (writes, "Key points and themes in other languages are quoted, not written."),
        "warrants": (has_others and finds_warrants, "Only English key points can have a warrant."),
    }
    skipped = {name: what for name, (applies, what) in steps.items() if applies}
    for name, was_asked in (
        ("cross-encoder", settings.profile == "best"),
        ("stance", settings.text.infer_stance == "always"),
    ):
        if was_asked and name in skipped:
            log.warning(f"{skipped[name]} That model reads only English.")
    return skipped
