from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

from kpa_spark.config import Selection
from kpa_spark.evaluation.themes import b_cubed
from kpa_spark.matching.blend import Blend
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.folder import open_model
from kpa_spark.models.form import form_model
from kpa_spark.models.runtime.t5 import T5
from kpa_spark.prepare.text.wording import as_wording
from kpa_spark.schema import QUOTED, WRITTEN, KeyPoint
from kpa_spark.selection.choose import merged, select
from kpa_spark.selection.clusters import Sample
from kpa_spark.selection.hierarchy import nested
from kpa_spark.selection.naming import Candidate, Namer
from kpa_spark.selection.themes import Themer
from kpa_spark.spark.worker import Worker

FULL, WRITER = Worker("cpu", "full"), open_model("writer")
LATE = [
    "Yet again mine turned up twenty minutes late this morning, the 7 bus I mean.",
    "honestly them buses r late like every single day lol",
    "He missed his shift again thanks to his late bus.",
    "Why can't my bus ever be on time?",
]


def named(write, texts=LATE):
    matcher = GroupMatcher.load(FULL, "", False, open_matcher("roberta"))
    sample = Sample(texts, matcher.vectors(texts), np.ones(4), np.arange(4))
    namer = replace(Namer.fitted(FULL.cross_encoder(form_model()), WRITER), write=write)
    return select(sample, [], Selection(), matcher, namer)[0][0]


def test_the_writer_words_what_no_one_said_plainly():
    name = named(lambda clusters: FULL.writer(WRITER).points("", "", clusters))
    assert name.kind == WRITTEN
    assert "bus" in name.wording.lower()
    assert not any(name.wording.lower() in sentence.lower() for sentence in LATE)


def test_nothing_is_written_where_someone_said_it_plainly():
    name = named(
        lambda clusters: pytest.fail("It was asked."), ["Buses are often late.", *LATE[1:]]
    )
    assert (name.wording, name.kind) == ("Buses are often late", QUOTED)


@pytest.mark.parametrize("fluent", ["Buses are always on time", "Bus fares are too high"])
def test_a_fluent_wording_that_the_writers_did_not_say_loses(fluent):
    asked = []
    assert named(lambda clusters: asked.append(clusters) or [{fluent: -4.0}]).kind == QUOTED
    assert asked


def test_a_cluster_whose_name_is_unlikely_to_be_fit_needs_more_support():
    parks = [
        f"The parks are {how}." for how in ("dirty", "filthy", "full of litter", "never clean")
    ]
    texts = [*LATE, *parks]
    matcher = GroupMatcher.load(FULL, "", False, open_matcher("roberta"))
    sample = Sample(texts, matcher.vectors(texts), np.ones(8), np.arange(8))
    namer = Namer.fitted(FULL.cross_encoder(form_model()), WRITER)
    found = [
        select(sample, [], Selection(min_points=1), matcher, replace(namer, fitness=Blend(b, {})))
        for b in (0, -5)
    ]
    assert list(map(len, found)) == [2, 1]


@pytest.mark.parametrize(
    ("first", "left"),
    [("The electricity costs are too high", 2), ("Property taxes are too high", 1)],
)
def test_names_that_sound_alike_merge_only_if_the_sentences_agree(first, left):
    texts = [
        first,
        "Stop raising property taxes.",
        "Lower our taxes.",
        "Homeowners pay too much tax.",
    ]
    matcher = GroupMatcher.load(FULL, "", False, open_matcher("roberta"))
    sample = Sample(texts, matcher.vectors(texts), np.ones(4), np.arange(4))
    names = Candidate(first, QUOTED, 0), Candidate("Taxes are too high", WRITTEN, 1)
    named = dict(zip(names, np.split(np.arange(4), [1]), strict=True))
    assert len(merged(named, [], sample, matcher)) == left


def test_a_point_nests_only_under_one_that_its_examples_make():
    matcher = GroupMatcher.load(FULL, "", False, open_matcher("encoder"))
    taxes = "Income tax is too high.\nCut the sales tax."
    general = KeyPoint("", "", "general", "Taxes are too high", examples=taxes)
    parents = [
        nested(
            [general, KeyPoint("", "", "", "Property taxes are too high", examples=text)], matcher
        )
        for text in ("The tax on my house is far too high.", "Buses are late.")
    ]
    assert [own[1].parent_id for own in parents] == ["general", None]


@pytest.mark.parametrize("text", ["Pay $4.50, not 1,000", "U.S. rents rose 5%", "It's wear & tear"])
def test_plain_words_are_a_wording(text):
    assert as_wording(f"{text}.") == text


def test_answers_have_the_probabilities_that_transformers_gives():
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_kv": 4, "d_ff": 24, "num_layers": 2, "num_heads": 3, "vocab_size": 5}
    config = T5Config(
        **sizes, feed_forward_proj="gated-gelu", decoder_start_token_id=0, tie_word_embeddings=False
    )
    model = T5ForConditionalGeneration(config).eval()
    model.lm_head.weight = torch.nn.Parameter(torch.randn(5, 16) / 8)
    mask = (torch.arange(150) < torch.tensor([[150], [9], [40]])).long()
    batch = {"input_ids": torch.randint(2, 5, (3, 150)) * mask, "attention_mask": mask}
    found, _ = T5(model.state_dict(), config.to_dict()).search(batch, 4, 30)
    assert max(len(ids) for own in found for ids, _ in own) > 2
    for row, own in enumerate(found):
        for ids, score in own:
            prompt = {name: values[row : row + 1] for name, values in batch.items()}
            loss = model(**prompt, labels=torch.tensor([ids])).loss.item()
            assert score == pytest.approx(-loss * len(ids), abs=1e-3)


WORDINGS = [
    "Rents are too high",
    "Build more affordable housing",
    "Buses are late",
    "Run more buses",
]


def themed(themer, own=(None,) * 4, proposed=(None,) * 4):
    points = [
        KeyPoint("", "", "", text, theme=theme) for text, theme in zip(WORDINGS, own, strict=True)
    ]
    matcher = GroupMatcher.load(FULL, "", False, open_matcher("encoder"))
    return [point.theme for point in themer.themed(points, proposed, matcher)]


def test_related_key_points_share_a_heading():
    themer = Themer(
        **WRITER.spec["themes"], write=lambda own: FULL.writer(WRITER).headings("", own)
    )
    rent, housing, late, more = themed(themer)
    assert rent == housing != late == more


def test_quoted_headings_are_the_key_points_own_words():
    found = themed(Themer(**open_matcher("encoder").themes))
    assert found[2:] == ["Buses", "Buses"]
    assert all(theme.lower() in " ".join(WORDINGS).lower() for theme in found)


def test_the_user_s_themes_stay_and_a_proposed_one_must_fit():
    themer = Themer(**open_matcher("encoder").themes)
    found = themed(themer, [None, None, "B7", None], ["Housing", "Vote for Bob", "Transit", None])
    assert (found[0], *found[2:]) == ("Housing", "B7", "B7")
    assert found[1] != "Vote for Bob"


def test_b_cubed_weighs_each_key_point():
    assert b_cubed("x x y".split(), "a a b".split()) == 1
    assert b_cubed("x x x".split(), "a a b".split()) == pytest.approx(2 * 5 / 9 / (1 + 5 / 9))
