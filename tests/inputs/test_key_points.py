import pytest

from kpa_spark.errors import InputError
from kpa_spark.inputs.key_points import assign
from kpa_spark.schema import KeyPoint

SIDES = [("t", "pro"), ("t", "con")]


def placed(points, groups):
    given = [KeyPoint(topic, stance, f"k{n}", "words") for n, (topic, stance) in enumerate(points)]
    return sorted(point[:3] for point in assign(given, groups))


def test_an_empty_topic_or_stance_stands_for_all():
    assert placed([("", "")], [*SIDES, ("u", "")]) == [
        ("t", "con", "k0"),
        ("t", "pro", "k0"),
        ("u", "", "k0"),
    ]


def test_a_point_whose_own_group_exists_stays_there():
    points = [("t", "pro"), ("t", ""), ("", "")]
    assert placed(points, points) == [("", "", "k2"), ("t", "", "k1"), ("t", "pro", "k0")]


def test_arguments_without_a_side_get_both_sides_points():
    assert placed(SIDES, [("t", "")]) == [("t", "", "k0"), ("t", "", "k1")]


def test_points_that_apply_nowhere_are_reported(caplog):
    assert placed(SIDES, SIDES[:1]) == [("t", "pro", "k0")]
    assert "k1" in caplog.text
    with pytest.raises(InputError, match="no stance in the input"):
        placed(SIDES[1:], SIDES[:1])
