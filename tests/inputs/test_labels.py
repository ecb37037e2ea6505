import pandas as pd
import pytest
from conftest import write_csv
from hypothesis import given, settings
from hypothesis import strategies as st

from kpa_spark.errors import InputError, errors_from_executors
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.training.pairs import hold_out

HEADER = "Argument;Key Point;Label\n"


def read(spark, tmp_path, content):
    (tmp_path / "labels.csv").write_text(content)
    return read_labelled_pairs(spark, str(tmp_path / "labels.csv"), "train")


def test_a_flat_file_needs_no_ids_topic_or_stance(spark, tmp_path):
    pairs = read(spark, tmp_path, HEADER + "a;x;Yes\na;y;0\nb;x;\nb;y;0,25\na;x;1.0\n")
    assert list(pairs["label"].fillna(-1)) == [1, 0, -1, 0.25]
    assert (pairs["arg_id"].nunique(), pairs["key_point_id"].nunique()) == (2, 2)
    assert set(pairs["topic"]) == set(pairs["stance"]) == {""}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "a;x;1\nb;x;maybe\n", "line 3: write the label as 1 or 0"),
        (HEADER + "a;x;-1\n", "line 2: write the label"),
        (HEADER + "a;x;1\na;x;0\n", "line 3: an earlier row labels this pair otherwise"),
        (HEADER + "a;;1\n", "line 2: the key_point is empty"),
        ("arg_id,argument,key_point,label\n1,a,x,1\n1,b,y,1\n", "line 3: an earlier text has"),
        ("argument,key_point\na,x\n", "no label column"),
    ],
)
def test_bad_labels_name_their_line(spark, tmp_path, content, message):
    with pytest.raises(InputError, match=message), errors_from_executors():
        read(spark, tmp_path, content)


@settings(max_examples=5)
@given(st.lists(st.text('ab ,;"\né=', min_size=1).map("x{}x".format), min_size=1, unique=True))
def test_texts_survive_a_flat_file(spark, tmp_path_factory, texts):
    rows = [{"argument": text, "key_point": text, "label": 1} for text in texts]
    path = write_csv(tmp_path_factory.mktemp("flat") / "labels.csv", rows)
    pairs = read_labelled_pairs(spark, str(path), "train")
    assert list(pairs["text"]) == list(pairs["key_point"]) == texts


@pytest.mark.parametrize(("topics", "unit"), [(6, "topic"), (1, "text")])
def test_what_is_held_out_is_never_trained_on(topics, unit):
    rows = [(f"t{n % topics}", "", str(n), str(n), k, k) for n in range(60) for k in (0, 1)]
    pairs = pd.DataFrame(
        rows, columns=["topic", "stance", "arg_id", "text", "key_point_id", "label"]
    )
    taught, held_out = hold_out(pairs)
    assert (len(taught), len(held_out)) == (100, 20)
    assert set(taught[unit]).isdisjoint(held_out[unit])
    with pytest.raises(InputError, match="Label more"):
        hold_out(pairs[:24])
