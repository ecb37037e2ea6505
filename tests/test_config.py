import pytest
from conftest import EXAMPLES

from kpa_spark.cli import main
from kpa_spark.config import Settings, load_settings
from kpa_spark.errors import InputError


def test_flags_override_the_file_which_overrides_the_defaults(tmp_path):
    (tmp_path / "c.toml").write_text('profile = "fast"\n[matching]\ntop_k = 5\nthreshold = 0.7\n')
    settings = load_settings(tmp_path / "c.toml", {"top_k": 4, "threshold": None})
    assert (settings.profile, settings.matching.top_k, settings.matching.threshold) == (
        "fast",
        4,
        0.7,
    )
    assert settings.selection == Settings().selection


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[matching]\ntopk = 1", r"Unknown setting 'matching.topk' in .*c.toml.*matching.top_k"),
        ("top_k = 1", "Did you mean matching.top_k"),
        ("[matching]\ntop_k = 0", "Bad value 0 for matching.top_k"),
        ('profile = "quick"', "'balanced' or 'best'"),
        ("[selection]\nmin_points = 5\nmax_points = 2", "min_points is above max_points"),
        ("profile = ", "not valid TOML"),
    ],
)
def test_bad_settings_name_the_key(tmp_path, content, message):
    (tmp_path / "c.toml").write_text(content)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path / "c.toml")


def test_an_unknown_keyword_is_an_error():
    with pytest.raises(InputError, match="Did you mean profile"):
        load_settings(None, {"profil": "fast"})


def test_the_file_of_defaults_holds_the_defaults():
    assert load_settings(EXAMPLES.parent / "conf" / "defaults.toml") == Settings()


def test_a_flag_that_is_given_twice_is_kept_twice_or_warned_of(capsys):
    flags = [
        "--seed",
        "1",
        "--seed",
        "2",
        "--quotes",
        "1",
        "--quotes",
        "1",
        "--redact",
        "--no-redact",
    ]
    assert main(["summarize", "in.csv", *flags, "--text-column", "a", "--text-column", "b"]) == 2
    warned = [line.split()[1] for line in capsys.readouterr().err.splitlines() if "twice" in line]
    assert warned == ["--seed", "--redact"]
