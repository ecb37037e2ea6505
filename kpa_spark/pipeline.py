"""The method: the stages in their order. `schema.py` has the tables that pass between them."""

import logging
from collections import Counter

from kpa_spark.inputs.given import Inputs, read_inputs
from kpa_spark.matching.adapt import Adaptation
from kpa_spark.matching.matcher import Matcher
from kpa_spark.matching.prune import prune
from kpa_spark.matching.score import Scored, score
from kpa_spark.matching.students import Teacher
from kpa_spark.matching.unread import with_unread
from kpa_spark.models.folder import open_model
from kpa_spark.models.form import KEY_POINT, NON_ANSWER, form_model
from kpa_spark.prepare.answers import only_english
from kpa_spark.prepare.backends import text_backend
from kpa_spark.prepare.corpus import store_corpus
from kpa_spark.prepare.duplicates import find_campaigns, mark_duplicates
from kpa_spark.prepare.encode import Encoded, encode
from kpa_spark.prepare.sentences import split_rows
from kpa_spark.prepare.skipped import skipped_steps
from kpa_spark.prepare.stance import stance_logits, with_stances
from kpa_spark.report.files import add_reports
from kpa_spark.report.passages import spark_passages
from kpa_spark.runs.run import Run
from kpa_spark.runs.store import Stored
from kpa_spark.schema import GROUP, POINT
from kpa_spark.selection.llm.server import Server
from kpa_spark.selection.sample import draw_sample
from kpa_spark.selection.select import Selector, open_writer
from kpa_spark.summary.counts import rank, supported, with_weights
from kpa_spark.summary.reviewed import Decisions
from kpa_spark.summary.themes import theme_counts
from kpa_spark.summary.write import OUTPUTS, Findings, write_findings
from kpa_spark.warrants.attach import WarrantFinder

log = logging.getLogger(__name__)


def run_pipeline(run: Run, inputs: Inputs, matcher: Matcher) -> None:
    """Read, prepare, select on a sample, match everything, count, and publish in `run`'s folder."""
    spark, settings, store, text = run.spark, run.settings, run.folder.store, run.settings.text
    backend, summarizes = text_backend(spark, text.backend), run.command == "summarize"
    encoder, stance = matcher.encoder, open_model("stance")
    writer = open_writer(settings) if summarizes else None
    llm = Server(settings) if summarizes and settings.llm.llm_url else None

    with run.stage("read"):
        if settings.matching.budget and not matcher.cross_encoder:
            log.warning("--budget has no effect: it limits RoBERTa, which is not in this matcher.")
        given = read_inputs(spark, inputs, settings, run.folder.path, store)
        finder = WarrantFinder.read(spark, inputs.warrants, settings, given.topics)
        models = [*matcher.folders, stance, form_model(), writer]
        models += finder.models.folders if finder else []
        digests = given.digests | (finder.digests if finder else {})
        if decisions := Decisions.read(spark, settings, given):
            digests["decisions"] = decisions.digest
        worker = run.begin(inputs.arguments, digests, [m for m in models if m], OUTPUTS)
        if not worker:
            return
        known = previous.outputs(run.identity) if (previous := given.previous) else {}
    with run.stage("sentences"):
        is_blank = worker.asker(NON_ANSWER)
        split = split_rows(given.rows, given.size, backend, settings, is_blank, store)
    with run.stage("duplicates"):
        marked = mark_duplicates(split.kept, given.size, store)
    with run.stage("stance"):
        sides = stance_logits(split, settings, stance, worker, store, known.get("stance"))
        arguments, sentences, *_ = corpus = store_corpus(with_stances(marked, sides), store)
    with run.stage("encode"):
        changes, changed = previous.changes(arguments, store) if previous else (None, {})
        sample = draw_sample(sentences, settings, changes) if given.generate else None
        encoded = encode(
            corpus, sample, known.get("encoder"), backend, encoder, settings, worker, store
        )
    with run.stage("select"):
        selector = Selector(matcher, writer, settings, worker, encoded.subject, arranges=summarizes)
        placed = given.placed(arguments)
        points = selector.key_points(encoded.sentences, placed, corpus.groups, llm, store)
        if added := decisions.additions(points.table, arguments) if decisions else []:
            points = selector.extended(points, added, encoded.sentences, corpus.groups, store)
    with run.stage("prune"):
        pairs = prune(encoded.table, points, backend, matcher, settings.matching, store)
        teacher = Teacher(matcher, settings, worker, encoded.subject)
        pairs, read, students = with_unread(pairs, encoded, points.table, backend, teacher, store)
        encoded, run.findings["students"] = encoded._replace(read=encoded.read + read), students
    with run.stage("score"):
        logits = known.get("cross-encoder")
        codes = decisions.codes if decisions else {}
        adapt = Adaptation(codes, sentences, encoded.table, points.table, backend, matcher)
        scored = score(
            pairs, points.table, sentences, logits, matcher, settings, worker, store, adapt
        )
    with run.stage("rank"):
        counted, scored = supported(points.table, scored, settings.selection.min_count)
        listed = points.table
        if decisions:
            listed, scored, arguments = decisions.applied(
                counted, added, scored, arguments, run.outputs
            )
            counted, scored = supported(listed, scored, 0)
        weighted, forms = bool(settings.input.weight_column), worker.asker(KEY_POINT)
        forms = only_english(forms) if settings.multilingual else forms
        summary = rank(counted, scored, arguments, settings.output, forms, weighted)
    if finder:
        with run.stage("warrants"):
            proposer = llm.warrants if llm else None
            summary, run.counts = finder.add_to(summary, sentences, proposer, worker, store)
            run.findings["warrant_scorer"] = finder.described
    with run.stage("write"):
        run.findings |= {"other_languages": split.languages, "rejected": split.reasons}
        if settings.multilingual:
            run.findings["skipped_steps"] = skipped_steps(settings, split, summarizes, bool(finder))
        run.findings["subject"] = encoded.subject
        work = Counter(_work(encoded, points, pairs, scored))
        work.update(run.counts)
        run.counts = split.counts | changed | work
        campaigns, earlier = find_campaigns(arguments, text), previous.summary if previous else None
        matches = with_weights(scored.matches, arguments) if weighted else scored.matches
        themes, wordings = theme_counts(listed, matches), listed.select(*POINT, "key_point")
        tables = summary, arguments, scored, split.rejects, campaigns, earlier, themes
        alike = previous is not None and previous.is_weighted_like(weighted)
        found = Findings(*tables, given.original, alike and weighted, wordings)
        counts, run.findings["coded"] = write_findings(
            found, run.outputs, settings, not summarizes, store
        )
        run.counts |= counts
        vectors = encoded.table.select("vector_id", "vector", *GROUP, "sentence")
        run.folder.add_cache({"stance": sides, "encoder": vectors, "cross-encoder": scored.logits})
        add_reports(spark_passages(spark), run.folder, run.folder.new, run.manifest())
    run.folder.publish(run.manifest())


def _work(encoded: Encoded, points: Stored, pairs: Stored, scored: Scored) -> dict[str, int]:
    return {
        "sentences_encoded": encoded.read,
        "pairs_possible": points.counts["pairs"],
        "pairs_after_pruning": pairs.counts["rows"],
        "pairs_scored": scored.pairs_read,
    } | {name: count for name, count in points.counts.items() if name.startswith("llm_")}
