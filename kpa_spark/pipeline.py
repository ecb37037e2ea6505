"""The method: the stages in their order."""

from typing import NamedTuple

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.io import outputs
from kpa_spark.io.arguments import argument_columns, as_arguments, check_arguments, count_rows
from kpa_spark.io.key_points import assign, check_topics, read_key_points
from kpa_spark.io.reader import Table, read_table
from kpa_spark.io.warrants import read_candidates
from kpa_spark.models.hub import fetch_base
from kpa_spark.models.key_point import KeyPoint
from kpa_spark.models.warrant_scorer import fetch_scorer
from kpa_spark.run import Analysis, digest
from kpa_spark.stages import rank
from kpa_spark.stages.compare import check_subsets, compare
from kpa_spark.stages.duplicates import find_campaigns, mark_duplicates
from kpa_spark.stages.encode import encode, implied_subject
from kpa_spark.stages.prune import count_possible, prune
from kpa_spark.stages.quotes import with_quotes
from kpa_spark.stages.score import best_sentences, score
from kpa_spark.stages.select import Selector, sample
from kpa_spark.stages.sentences import sentence_rows, split_sentences
from kpa_spark.stages.stance import infer_stance
from kpa_spark.stages.warrants import WarrantFinder


class Inputs(NamedTuple):
    arguments: Table
    key_points: Table | None = None
    seeds: Table | None = None
    warrants: Table | None = None


def run_pipeline(run: Analysis, inputs: Inputs) -> None:
    settings, matcher, worker, store = run.settings, run.matcher, run.worker, run.folder.store

    with run.stage("read"):
        rows, given, warrants = _read(run, inputs)
        if run.folder.holds(run.fingerprint):
            return
        for model in matcher.folders:
            fetch_base(model.base)
    with run.stage("sentences"):
        arguments = _usable(run, split_sentences(rows, run.backend, settings.text))
    with run.stage("duplicates"):
        arguments = store("duplicates", mark_duplicates(arguments, store))
        campaigns = find_campaigns(arguments, settings.text.campaign_size)
    with run.stage("stance"):
        mode = settings.text.infer_stance
        arguments = infer_stance(arguments, mode, run.stance_model, worker, store)
        sentences = sentence_rows(arguments)
    with run.stage("encode"):
        subject = implied_subject(arguments)
        encoded = store("encoded", encode(sentences, subject, run.backend, matcher.encoder, worker))
    with run.stage("select"):
        generate = inputs.key_points is None
        selected = _select(run, arguments, sentences, encoded, subject, given, generate)
        points = rank.to_pandas(run.backend.with_stems(selected.drop("read"), "key_point"))
    with run.stage("prune"):
        pairs = store("pairs", prune(encoded, points, matcher.pruning, settings.matching))
        run.counts["pairs_possible"] = count_possible(encoded, points)
        run.counts["pairs_after_pruning"] = pairs.count()
    with run.stage("score"):
        scores, calls = score(pairs, selected, matcher, settings, worker, store)
        run.counts["pairs_scored"] = calls
        scores = store("scores", best_sentences(sentences, scores))
    with run.stage("rank"):
        is_match = F.col("score") >= settings.matching.least_score
        points = rank.supported(points, scores.where(is_match), settings.selection)
        scores = rank.only_for(scores, points)
        matches = store("matches", scores.where(is_match))
        groups = rank.coverage(arguments, matches)
        summary = rank.rank(points, matches, groups, settings.output.rank_by)
        summary = with_quotes(summary, matches, settings.output.quotes)
    if warrants:
        with run.stage("warrants"):
            summary, counts = warrants.add_to(summary, sentences, store)
            run.counts |= counts
    with run.stage("write"):
        _write(run, summary, groups, campaigns, arguments, matches, scores)
    run.folder.publish(run.manifest())


def _read(run: Analysis, inputs: Inputs) -> tuple[DataFrame, list[KeyPoint], WarrantFinder | None]:
    settings, compare_by = run.settings.input, run.settings.output.compare_by
    points = inputs.seeds if inputs.key_points is None else inputs.key_points
    given = [] if points is None else read_key_points(run.spark, points, settings)
    columns = argument_columns(settings, compare_by)
    table = read_table(run.spark, inputs.arguments, columns, settings.format, run.folder.path)
    rows = run.folder.store("rows", as_arguments(table, settings.topic))
    topics = check_arguments(rows, settings.topic)
    check_topics(given, topics)
    if compare_by:
        check_subsets(rows, compare_by)
    run.record_input(inputs.arguments, rows)
    run.inputs |= {
        "key_points": digest(given) if given else None,
        "seeded": inputs.seeds is not None,
    }
    return rows, given, _warrant_finder(run, inputs.warrants, topics)


def _warrant_finder(run: Analysis, table: Table | None, topics: list[str]) -> WarrantFinder | None:
    mine, offered = run.settings.warrants.mine_warrants, []
    if table is None and not mine:
        return None
    if table is not None:
        offered = read_candidates(run.spark, table, run.settings.input, topics)
        run.inputs["warrants"] = digest(offered)
    scorer = run.warrant_scorer()
    fetch_scorer(scorer)
    return WarrantFinder(offered, mine, scorer, run.matcher.encoder, run.worker)


def _usable(run: Analysis, rows: DataFrame) -> DataFrame:
    rows = run.folder.store("sentences", rows)
    counts, run.findings["other_languages"] = count_rows(rows)
    run.counts |= counts
    outputs.add_rejects(run.folder, rows.where(F.col("reason").isNotNull()))
    return rows.where(F.col("reason").isNull())


def _select(
    run: Analysis,
    arguments: DataFrame,
    sentences: DataFrame,
    encoded: DataFrame,
    subject: str,
    given: list[KeyPoint],
    generate: bool,
) -> DataFrame:
    settings = run.settings.selection
    groups = [tuple(row) for row in arguments.select("topic", "stance").distinct().collect()]
    drawn = None
    if generate:
        fetch_base(run.quality_model.base)
        drawn = sample(sentences, encoded, settings.sample_size, run.settings.seed)
    nest = run.command == "summarize"
    selector = Selector(run.matcher, run.quality_model, settings, run.worker, subject, nest)
    points = selector.key_points(run.spark, drawn, assign(given, groups), len(groups))
    return run.folder.store("key-points", points)


def _write(
    run: Analysis,
    summary: pd.DataFrame,
    groups: pd.DataFrame,
    campaigns: pd.DataFrame,
    arguments: DataFrame,
    matches: DataFrame,
    scores: DataFrame,
) -> None:
    folder, settings = run.folder, run.settings.output
    run.counts |= {
        "arguments_matched": int(groups["matched"].sum()),
        "stances_inferred": int(groups["stances_inferred"].sum()),
        "campaigns": len(campaigns),
        "key_points": len(summary),
    }
    outputs.add_summary(folder, summary, settings.quotes)
    outputs.add_csv(folder, "coverage.csv", groups)
    outputs.add_csv(folder, "campaigns.csv", campaigns)
    outputs.add_arguments(folder, arguments, matches)
    if settings.compare_by:
        outputs.add_csv(folder, "comparison.csv", compare(summary, arguments, matches))
    if run.command == "match" or settings.track2:
        outputs.add_predictions(folder, scores)
    if settings.track2:
        outputs.add_track2_key_points(folder, summary)
