"""The method: the stages in their order."""

from typing import NamedTuple

import pandas as pd
from pyspark.sql import DataFrame

from kpa_spark.inputs.given import Given, Inputs, read_inputs, set_rejects_aside
from kpa_spark.matching.prune import count_possible, prune
from kpa_spark.matching.score import Scored, Scorer
from kpa_spark.models.form import NON_ANSWER
from kpa_spark.prepare.duplicates import find_campaigns, mark_duplicates
from kpa_spark.prepare.encode import encode, implied_subject
from kpa_spark.prepare.sentences import sentence_rows, split_sentences
from kpa_spark.prepare.stance import infer_stance, topics_to_infer
from kpa_spark.report.files import add_reports
from kpa_spark.runs.run import Analysis
from kpa_spark.schema import GROUP
from kpa_spark.selection.select import Selector, sample
from kpa_spark.summary import rank
from kpa_spark.summary.changes import changed_arguments, count_changes
from kpa_spark.summary.quotes import with_quotes
from kpa_spark.summary.write import OUTPUTS, Findings, write_findings


class Corpus(NamedTuple):
    arguments: DataFrame
    # Those of each argument, and the distinct ones with their vectors.
    sentences: DataFrame
    encoded: DataFrame
    # What stands in for the topic of arguments that have none.
    subject: str


def run_pipeline(run: Analysis, inputs: Inputs) -> None:
    settings, store = run.settings, run.store

    with run.stage("read"):
        rows, given = read_inputs(run, inputs)
        if not run.begin(OUTPUTS):
            return
    with run.stage("sentences"):
        ask = run.worker.asker(run.form_model, NON_ANSWER)
        rows = store("sentences", split_sentences(rows, run.backend, settings.text, ask))
        arguments = set_rejects_aside(run, rows)
    with run.stage("duplicates"):
        arguments = store("arguments", mark_duplicates(arguments, store))
        campaigns = find_campaigns(arguments, settings.text.campaign_size)
    with run.stage("stance"):
        arguments = _with_stances(run, arguments, given)
    with run.stage("encode"):
        corpus = _encoded(run, arguments, given)
    with run.stage("select"):
        key_points = _selected(run, corpus, given)
    points, scored = _matched(run, corpus, key_points, given)  # The stages prune and score.
    with run.stage("rank"):
        matches = scored.matches
        coverage = rank.coverage(arguments, matches)
        summary = rank.rank(points, matches, coverage, settings.output.rank_by, scored.estimates)
        summary = with_quotes(summary, matches, settings.output.quotes)
    if given.warrants:
        with run.stage("warrants"):
            summary, counts = given.warrants.add_to(summary, corpus.sentences, store)
            run.counts |= counts
    with run.stage("write"):
        found = Findings(summary, coverage, campaigns, arguments, scored.scores, matches)
        write_findings(run, found, given.previous)
        add_reports(run.spark, run.folder, run.folder.new, run.manifest())
    run.folder.publish(run.manifest())


def _with_stances(run: Analysis, arguments: DataFrame, given: Given) -> DataFrame:
    model, mode = run.stance_model, run.settings.text.infer_stance
    claims = topics_to_infer(arguments, mode, run.form_model, run.worker)
    arguments, logits = infer_stance(
        arguments, claims, model, run.worker, run.store, given.known(model)
    )
    run.remember(model, logits)
    return arguments


def _encoded(run: Analysis, arguments: DataFrame, given: Given) -> Corpus:
    model, sentences = run.matcher.encoder, sentence_rows(arguments)
    subject = implied_subject(arguments)
    encoded, run.counts["sentences_encoded"] = encode(
        sentences, subject, run.backend, model, run.worker, run.store, given.known(model)
    )
    run.remember(model, encoded.select("vector_id", "vector"))
    return Corpus(arguments, sentences, encoded, subject)


def _selected(run: Analysis, corpus: Corpus, given: Given) -> DataFrame:
    settings, changes, drawn = run.settings.selection, None, None
    if given.previous:
        changes = changed_arguments(corpus.arguments, given.previous.arguments)
        changes = run.store("changes", changes)
        run.counts |= count_changes(changes)
    if given.generate:
        size, seed = settings.sample_size, run.settings.seed
        drawn = sample(corpus.sentences, corpus.encoded, size, seed, changes)
    present = corpus.arguments.select(*GROUP, "non_answer").distinct().collect()
    # A group of non-answers alone needs no key points, unless there is no other.
    groups = [row[:2] for row in present if not row.non_answer] or [row[:2] for row in present]
    nests = run.command == "summarize"
    selector = Selector(run.matcher, run.form_model, settings, run.worker, corpus.subject, nests)
    points = selector.key_points(run.spark, drawn, given.key_points_of(groups), len(groups))
    # Stored first: two UDFs in one task take two Python workers, and each would load the models.
    return run.backend.with_stems(run.store("key-points", points), "key_point")


def _matched(
    run: Analysis, corpus: Corpus, key_points: DataFrame, given: Given
) -> tuple[pd.DataFrame, Scored]:
    """The key points that enough arguments match, with their counts, and all scores."""
    settings, model = run.settings, run.matcher.cross_encoder
    scorer = Scorer(run.matcher, settings, run.worker, run.store)
    points = rank.to_pandas(key_points.drop("vector", "read", "stems"))
    # A budget is not spent before it is clear which key points stay.
    trial = bool(model and settings.matching.budget and given.generate)
    for again in ("", " again"):
        with run.stage(f"prune{again}"):
            pairs = prune(corpus.encoded, key_points, run.matcher, settings.matching)
            pairs = run.store("pairs", pairs)
            run.counts["pairs_possible"] = count_possible(corpus.encoded, key_points)
            run.counts["pairs_after_pruning"] = pairs.count()
        with run.stage(f"score{again}"):
            if not again:
                scorer.learn(key_points, given.known(model))
            scored = scorer.score(pairs, key_points, corpus.sentences, corpus.arguments, trial)
            points, dropped = rank.supported(points, scored.matches, settings.selection)
        # Key points compete for sentences, so dropping one changes the scores of the others.
        if dropped.empty and not trial:
            break
        key_points, trial = rank.without(key_points, dropped), False
    run.counts["pairs_scored"] = scorer.calls
    run.remember(model, scorer.logits)
    scores, matches = (rank.without(table, dropped) for table in scored[:2])
    return points, Scored(scores, matches, scored.estimates)
