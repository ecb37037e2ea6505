"""The warrant scorers and their training."""

import json
import zipfile

import numpy as np
import pytest
import torch
from conftest import EXAMPLES, write_csv

from kpa_spark.errors import InputError
from kpa_spark.models.runtime.device import Device
from kpa_spark.training.recipe import load_recipe
from kpa_spark.warrants.accuracy import accuracy, as_scorer
from kpa_spark.warrants.scorer import describe_scorer, open_scorer
from kpa_spark.warrants.secovarc import Head, Secovarc
from kpa_spark.warrants.tables import read_choices
from kpa_spark.warrants.token_encoders import HubEncoder, WordEncoder, cove_lstm, split_words
from kpa_spark.warrants.training.items import other_pairings, written_items
from kpa_spark.warrants.training.torch_files import read_tensors
from kpa_spark.warrants.training.word_files import load_cove, read_glove

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["tea", "tea is not bad at all", "", "unheard of", "tea " * 600 + "bad"]
VECTORS = np.random.default_rng(0).normal(0, 0.4, (5, 300)).round(3)
GLOVE = dict(zip(["Tea", ". . .", "tea", "not", "cocoa"], VECTORS, strict=True))


@pytest.fixture
def glove(tmp_path):
    lines = (" ".join([word, *map(str, vector)]) + "\n" for word, vector in GLOVE.items())
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("glove.840B.300d.txt", "".join(lines))
    return tmp_path / "glove.zip"


@pytest.fixture(scope="module")
def choices(tmp_path_factory):
    """Plain items, in which the warrant with "not" is wrong, and the same with their twins."""
    folder, plain, twins = tmp_path_factory.mktemp("choices"), [], []
    for number, thing in enumerate("tea rain chess jazz bread snow golf wine".split()):
        warrants = [f"{thing} lasts", f"{thing} does not last"][:: 1 if number % 2 else -1]
        row = {"reason": f"I like {thing}", "warrant0": warrants[0], "warrant1": warrants[1]}
        plain.append(row | {"claim": f"Keep {thing}", "label": 1 - number % 2})
        twins.append(row | {"claim": f"Drop {thing}", "label": number % 2})
    return write_csv(folder / "plain.csv", plain), write_csv(folder / "both.csv", plain + twins)


def word_encoder():
    encoder = WordEncoder(["tea", "is", "not", "bad"], 3, recurrent=True)
    for table in (encoder.tuned, encoder.fixed):
        torch.nn.init.normal_(table)
    return encoder


@pytest.mark.parametrize("make", [word_encoder, lambda: HubEncoder(SMALL)])
def test_a_sentence_s_vector_does_not_depend_on_its_batch(make):
    encoder = make()
    for pooling in ("max", "last", "mean"):
        model = Secovarc(encoder, Head(encoder.size, True, 0.1), pooling, Device())
        alone = np.concatenate([model.encode([text]) for text in TEXTS])
        np.testing.assert_allclose(model.encode(TEXTS), alone, atol=1e-4)
        assert not np.allclose(alone[-1], model.encode([TEXTS[-1][:-3] + "is"]), atol=1e-4)


@pytest.mark.parametrize("heuristics", [True, False])
def test_only_the_heuristics_let_the_claim_bear_on_the_choice(heuristics):
    torch.manual_seed(0)
    head, (claims, reasons, first, second) = Head(8, heuristics, 0), torch.randn(4, 20, 8)
    gaps = [head(c, reasons, first) - head(c, reasons, second) for c in (claims, -claims)]
    assert torch.allclose(*gaps, atol=1e-5) != heuristics
    assert head.output.in_features == (1500 if heuristics else 900)


def test_words_are_split_as_in_glove():
    assert split_words("Don\u2019t, it's 9!") == ["do", "n't", ",", "it", "'s", "9", "!"]


def test_glove_gives_the_wanted_and_the_commonest_words(glove):
    vectors = read_glove(glove, {"cocoa", "absent"}, commonest=3)
    assert list(vectors) == ["tea", ". . .", "cocoa"]
    np.testing.assert_allclose(vectors["tea"], GLOVE["Tea"], atol=1e-6)


def test_glove_of_another_size_is_refused_with_its_line(tmp_path):
    (tmp_path / "g.txt").write_text("a " + "1 " * 300 + "\nb 1 2\n")
    with pytest.raises(InputError, match=r"g.txt, line 2, is not a word and 300 numbers"):
        read_glove(tmp_path / "g.txt", set(), 10)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_cove_file_is_read_in_either_format_and_runs_no_code(tmp_path, zipped):
    class Code:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    # As when saved from a GPU, the tensors are parts of one block.
    path, block = tmp_path / "cove.pth", torch.arange(20.0)
    tensors = {"weight": block[2:14].view(3, 4).T, "bias": block[14:]}
    torch.save(tensors, path, _use_new_zipfile_serialization=zipped)
    torch.testing.assert_close(read_tensors(path), tensors)
    for content in (tensors, {"weight": Code()}):
        torch.save(content, path, _use_new_zipfile_serialization=zipped)
        with pytest.raises(InputError, match="not the plain weights"):
            load_cove(path, cove_lstm())
    assert not (tmp_path / "ran").exists()


def test_a_cove_model_starts_from_the_files_and_needs_them_no_more(kpa, choices, glove, tmp_path):
    published = torch.nn.LSTM(300, 300, num_layers=2, bidirectional=True).state_dict()
    torch.save(published, tmp_path / "cove.pth", _use_new_zipfile_serialization=False)
    files = ["--base", "cove", "--glove", glove, "--cove", tmp_path / "cove.pth"]
    flags = ["--data", choices[0], "--out", tmp_path / "m", "--epochs", 1]
    assert kpa("train", "secovarc", *files, *flags)[0] == 0
    glove.unlink()

    folder = open_scorer(str(tmp_path / "m"))
    encoder = Secovarc.load(folder, Device()).encoder
    moved = (encoder.lstm.weight_hh_l1_reverse - published["weight_hh_l1_reverse"]).abs().max()
    assert 1e-4 < moved < 2e-3
    np.testing.assert_allclose(encoder.fixed[-1], GLOVE["cocoa"], atol=1e-3)
    assert describe_scorer(folder).startswith("SECOVARC on GloVe and CoVe; accuracy")
    assert list(folder.spec["accuracy"]) == ["held-out debates"]


@pytest.mark.parametrize("base", ["bow", "bilstm", "google-t5/t5-small"])
@pytest.mark.slow
def test_a_cue_in_the_warrant_wins_the_plain_set_alone(kpa, choices, tmp_path, base):
    flags = ["--base", base, "--seeds", 2, "--out", tmp_path, "--no-heuristics", "--epochs", 4]
    status, printed, _ = kpa("train", "secovarc", "--data", choices[0], "--dev", *choices, *flags)
    assert status == 0
    assert printed.split()[:2] == ["plain.csv", "1.000"]

    models = sorted(tmp_path.iterdir())
    assert len({open_scorer(str(model)).fingerprint for model in models}) == 2
    printed = kpa("evaluate", "warrants", "--model", *models, "--data", *choices, "--json")[1]
    assert {name: figure["values"] for name, figure in json.loads(printed).items()} == {
        "plain.csv": [1, 1],
        "plain.csv, warrant only": [1, 1],
        "both.csv": [0.5, 0.5],
        "both.csv, warrant only": [0.5, 0.5],
    }


def test_a_tuned_hub_encoder_is_stored_with_its_changes(kpa, choices, tmp_path):
    flags = ["--base", SMALL, "--encoder-learning-rate", 1e-3, "--epochs", 1, "--out", tmp_path]
    assert kpa("train", "secovarc", "--data", choices[0], *flags)[0] == 0
    tuned = Secovarc.load(open_scorer(str(tmp_path)), Device()).encoder
    name = "model.encoder.layer.0.output.dense.weight"
    assert (tuned.get_parameter(name) - HubEncoder(SMALL).get_parameter(name)).abs().mean() > 5e-4


@pytest.mark.slow
def test_a_cross_encoder_learns_what_no_cue_gives(kpa, choices, tmp_path):
    (tmp_path / "r.toml").write_text(f'kind = "warrant-cross-encoder"\nbase = "{SMALL}"')
    flags = ["--epochs", 25, "--learning-rate", 3e-3, "--out", tmp_path / "m"]
    both = choices[1]
    assert kpa("train", tmp_path / "r.toml", "--data", both, "--dev", both, *flags)[0] == 0
    assert open_scorer(str(tmp_path / "m")).spec["accuracy"]["both.csv"] > 0.9

    assert kpa("warrants", both, "--model", tmp_path / "m", "--out", tmp_path / "o")[0] == 0
    counts = json.loads((tmp_path / "o" / "manifest.json").read_text())["counts"]
    assert (counts["choices_right"] > 14, counts["warrants_scored"]) == (True, 32)


@pytest.mark.slow
def test_with_an_adapter_secovarc_s_choice_follows_the_claim(kpa, choices, tmp_path):
    recipe = f'kind = "secovarc"\nbase = "{SMALL}"\nrank = 4\nprompt = "This is good."'
    (tmp_path / "r.toml").write_text(recipe)
    both, flags = choices[1], ["--epochs", 40, "--learning-rate", 3e-3, "--out", tmp_path / "m"]
    assert kpa("train", tmp_path / "r.toml", "--data", both, "--dev", both, *flags)[0] == 0
    printed = kpa("evaluate", "warrants", "--model", tmp_path / "m", "--data", both, "--json")[1]
    assert json.loads(printed)["both.csv"]["mean"] > 0.9


def test_a_flag_for_one_of_the_paper_s_variants_asks_for_its_recipe():
    paper = load_recipe(str(EXAMPLES.parent / "conf/train/paper-secovarc.toml"), {})
    assert load_recipe("secovarc", {"pooling": "max"}) == paper != load_recipe("secovarc", {})


def test_other_pairings_keep_to_their_debate_and_change_the_reason():
    items = written_items()
    mixed = other_pairings(items, 50, seed=0)
    assert len(mixed) == 50
    assert mixed.merge(items, on=["reason", "warrant0"]).empty
    assert len(mixed.merge(items[["debate", "claim", "reason"]])) == 50


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"base": "cove", "glove": "g"}, "go together"),
        ({"cove": "c", "glove": "g"}, "go together"),
        ({"glove": "g"}, "needs a --base of cove"),
    ],
)
def test_word_files_must_fit_the_encoder(changes, message):
    with pytest.raises(InputError, match=message):
        load_recipe("secovarc", changes)


def test_the_shipped_scorer_says_what_it_is():
    folder = open_scorer("secovarc")
    assert folder.base in describe_scorer(folder)
    assert list(folder.spec["accuracy"]) == ["dev-full.txt", "dev-adv-negated.csv"]


@pytest.mark.slow
def test_the_shipped_scorer_is_as_accurate_as_it_says(spark, data):
    folder, name = open_scorer("secovarc"), "dev-adv-negated.csv"
    rows = read_choices(spark, f"{data}/arct/{name}")
    measured = accuracy(as_scorer(Secovarc.load(folder, Device())), rows)
    assert measured == pytest.approx(folder.spec["accuracy"][name], abs=0.007)
    assert measured > 0.62
