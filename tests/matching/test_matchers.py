"""The paper's baselines, the match policies and the best profile."""

import json

import pandas as pd
import pytest
from conftest import EXAMPLES, write_csv
from hypothesis import given
from hypothesis import strategies as st

from kpa_spark.config import POLICIES, Overlap, load_settings
from kpa_spark.errors import InputError
from kpa_spark.matching.baselines import OverlapScorer
from kpa_spark.matching.matcher import choose_matcher
from kpa_spark.matching.wordnet import find_wordnet
from kpa_spark.prepare.text.tokens import overlap, stems

POINTS = EXAMPLES / "key_points.csv"


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    """Three invented entries in WordNet's format."""
    folder = tmp_path_factory.mktemp("wordnet")
    for kind in ("noun", "verb", "adj", "adv"):
        for name in (f"data.{kind}", f"index.{kind}", f"{kind}.exc"):
            (folder / name).touch()
    (folder / "data.noun").write_text("00000000 06 n 02 bus 0 coach 0 000 | a ride\n")
    cheap = "00000000 00 a 02 cheap(a) 0 low_cost 0 001 ! 00000080 a 0102 | of little price"
    (folder / "data.adj").write_text(
        f"{cheap:<79}\n00000080 00 a 02 dear 0 costly 0 000 | of a high price\n"
    )
    for kind, entries in {"noun": ["bus n 0"], "adj": ["cheap a 0", "dear a 80"]}.items():
        lines = (f"{w} {pos} 1 0 1 0 {int(at):08}\n" for w, pos, at in map(str.split, entries))
        (folder / f"index.{kind}").write_text("".join(lines))
    return str(folder)


@pytest.mark.parametrize(
    ("switches", "text", "expected"),
    [
        ({}, "the coaches are costly", 0),
        ({"synonyms": True}, "the coaches are costly", 0.5),
        ({"antonyms": True}, "the coaches are costly", 0.5),
        ({"synonyms": True, "antonyms": True}, "the coaches are costly", 1),
        ({"synonyms": True, "stemming": False}, "the coaches are costly", 0),
        ({"drop_stop_words": False}, "the coaches are costly", 0.25),
        ({}, "it is", 0),
    ],
)
def test_each_switch_of_the_overlap_is_applied(wordnet, switches, text, expected):
    scorer = OverlapScorer(Overlap(wordnet=wordnet, **switches), ["The bus is cheap"])
    assert scorer.score(text, "The bus is cheap") == expected


@pytest.mark.slow
def test_the_real_wordnet_is_read():
    try:
        find_wordnet(None)
    except InputError:
        pytest.skip("WordNet is not installed")
    scorer = OverlapScorer(Overlap(synonyms=True, antonyms=True), ["cheap"])
    assert [scorer.score(w, "cheap") for w in ("inexpensive", "expensive", "green")] == [1, 1, 0]


@given(*[st.lists(st.sampled_from("not the bus buses ran run , cheap".split())).map(" ".join)] * 2)
def test_the_default_overlap_is_the_one_that_prunes(text, point):
    assert OverlapScorer(Overlap(), []).score(text, point) == overlap(stems(text), stems(point))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"synonyms": True}, "--matcher overlap"),
        ({"matcher": "overlap", "synonyms": True, "wordnet": "nowhere"}, "wordnet-base"),
    ],
)
def test_a_switch_that_cannot_apply_is_an_error(options, message):
    with pytest.raises(InputError, match=message):
        choose_matcher(load_settings(None, options))


@pytest.mark.slow
def test_the_overlap_baseline_scores_every_whole_argument(kpa, wordnet, tmp_path):
    arguments = write_csv(tmp_path / "a.csv", [{"id": "a", "text": "Take the coach. It is cheap."}])
    rows = [{"id": "bus", "key_point": "The bus is cheap"}, {"id": "x", "key_point": "Rain falls"}]
    flags = ["--matcher", "overlap", "--synonyms", "--wordnet", wordnet, "--out", tmp_path / "o"]
    assert (
        kpa("match", arguments, "--key-points", write_csv(tmp_path / "k.csv", rows), *flags)[0] == 0
    )
    predictions = json.loads((tmp_path / "o" / "predictions.json").read_text())
    assert predictions == {"a": {"bus": 1, "x": 0}}


@pytest.mark.nightly
def test_random_scores_are_cut_by_the_policy(kpa, phones, tmp_path):
    flags = ["--matcher", "random", "--match-policy", "strict", "--out", tmp_path]
    assert kpa("match", phones, "--key-points", POINTS, *flags)[0] == 0
    scores = pd.read_parquet(tmp_path / "predictions")["score"]
    assert len(scores) == 66 * 3
    assert list(scores.quantile([0.25, 0.75])) == pytest.approx([0.25, 0.75], abs=0.1)
    assert len(pd.read_parquet(tmp_path / "matches")) == (scores >= POLICIES["strict"]).sum()


@pytest.mark.slow
@pytest.mark.usefixtures("frees_models")
def test_the_best_profile_matches_with_the_large_model(kpa, tmp_path):
    texts = {
        "kp_phone_1": "Nobody can follow algebra while their pocket keeps buzzing.",
        "kp_phone_3": "Pupils cheat in exams by looking up the answers.",
        "none": "Expensive handsets get stolen.",
    }
    topic = "Schools should ban smartphones"
    rows = [{"id": key, "text": text, "topic": topic, "stance": 1} for key, text in texts.items()]
    flags = ["--key-points", POINTS, "--profile", "best", "--out", tmp_path / "o"]
    assert kpa("match", write_csv(tmp_path / "a.csv", rows), *flags)[0] == 0
    matches = pd.read_parquet(tmp_path / "o" / "matches")
    best = matches.sort_values("score").groupby("arg_id")["key_point_id"].last()
    assert best.to_dict() == {"kp_phone_1": "kp_phone_1", "kp_phone_3": "kp_phone_3"}
    manifest = json.loads((tmp_path / "o" / "manifest.json").read_text())
    assert manifest["models"]["cross-encoder"]["base"] == "FacebookAI/roberta-large-mnli"
