import shutil

import pytest

from kpa_spark.models.folder import open_model

GOOD = "arg_id,argument,topic,stance\n1,Cages are cruel,Ban zoos,1\n"


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({}, [], ["No such file", "in.csv"]),
        ({"in.csv": "a,b\n1,2\n"}, [], ["in.csv", "no text column", "--text-column"]),
        ({"in.csv": GOOD}, ["--id-column", "key"], ["no column 'key'", "--id-column"]),
        ({"in.csv": GOOD}, ["--compare-by", "year"], ["no column 'year'", "--compare-by"]),
        ({"in.csv": GOOD}, ["--format", "parquet"], ["in.csv", "not Parquet"]),
        ({"in.csv": ""}, [], ["no rows"]),
        ({"in.csv": "id,text\n1,\n2, \n"}, [], ["no usable rows", "empty text", "line 2"]),
        ({"in.csv": "text\nDie Mieten sind viel zu hoch\n"}, [], ["not English (de)"]),
        ({"in.csv": GOOD + "1,Zoos smell,Ban zoos,1\n"}, [], ["Duplicate id '1'", "line 3"]),
        ({"in.csv": GOOD + "2,Zoos teach,Ban zoos,0\n"}, [], ["line 3", "con or neutral"]),
        (
            {"in.csv": GOOD, "k.csv": "key_point,topic\nCruel,Ban cars\n"},
            ["--key-points", "k.csv"],
            ["no topic in the input", "'Ban cars'", "'Ban zoos'"],
        ),
        (
            {"in.csv": GOOD, "k.csv": "key_point_id,key_point\nk,Cruel\nk,Dull\n"},
            ["--key-points", "k.csv"],
            ["k.csv, line 3", "duplicate key point 'k'"],
        ),
        ({"in.csv": GOOD, "c.toml": "speed = 1"}, ["--config", "c.toml"], ["Unknown setting"]),
        ({"in.csv": GOOD}, ["--matcher", "nowhere"], ["Cannot load the model", "kpa train"]),
        ({"in.csv": GOOD}, ["--backend", "spark-nlp"], ["com.johnsnowlabs.nlp:spark-nlp_2.1"]),
    ],
)
def test_bad_input_exits_2_with_one_message(kpa, tmp_path, earlier, files, flags, words):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    flags = [tmp_path / flag if flag in files else flag for flag in flags]

    status, out, err = kpa(
        "summarize", tmp_path / "in.csv", "--out", earlier, "--overwrite", *flags
    )

    assert (status, out) == (2, "")
    assert "Traceback" not in err
    [message] = [line for line in err.splitlines() if line.startswith("error: ")]
    assert all(word in message for word in words), message


def test_weights_that_fail_on_an_executor_exit_2(kpa, tmp_path):
    model = shutil.copytree(open_model("encoder", "encoder").path, tmp_path / "model")
    shutil.copy(open_model("stance", "stance").path / "weights.safetensors", model)
    (tmp_path / "in.csv").write_text(GOOD)
    status, _, err = kpa(
        "summarize", tmp_path / "in.csv", "--out", tmp_path / "o", "--matcher", model
    )
    assert status == 2
    assert "do not fit the base model" in err
    assert not (tmp_path / "o").exists()
