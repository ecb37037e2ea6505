import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpa_spark.prepare.text.language import other_language
from kpa_spark.prepare.text.markup import GAP, mask
from kpa_spark.prepare.text.minhash import HASHES, signature, sketch
from kpa_spark.prepare.text.run_ons import MAX_WORDS
from kpa_spark.prepare.text.splitting import split
from kpa_spark.prepare.text.tokens import overlap, stems, words
from kpa_spark.prepare.text.wording import presentable, proper_names, stretches

PIECES = ["<b>", "<p>", "&amp;", "Fix it", "we are", "Dear X,", "(1)", ". ", ", ", "\n", "; ", "🙂"]
MESSY = st.text() | st.lists(st.sampled_from([*PIECES, " "]), max_size=25).map("".join)


def test_overlap_is_shared_stems_over_the_smaller_set():
    assert stems("The buses aren't running") == {"buse", "not", "run"}
    assert (
        overlap(stems("Taxes are rising fast"), stems("a rise in the tax on fuel and cars"))
        == 2 / 3
    )
    assert overlap(stems("it is"), stems("")) == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr. Lee pays 3.5% in the U.S. today. Why?",
            ["Dr. Lee pays 3.5% in the U.S. today.", "Why?"],
        ),
        ("(1) Taxes are high (2) Roads are bad", ["Taxes are high", "Roads are bad"]),
        ("1. more buses\n2. fewer cars\n- cheap rent", ["more buses", "fewer cars", "cheap rent"]),
        ("FIX THE ROADS, LOWER MY TAXES", ["FIX THE ROADS", "LOWER MY TAXES"]),
        ("Rent is too high, the buses are late", ["Rent is too high", "the buses are late"]),
        ("traffic, taxes and cost of housing", ["traffic", "taxes", "cost of housing"]),
        ("If rent is high, people will leave", ["If rent is high, people will leave"]),
        ("Parks are clean, safe and green", ["Parks are clean, safe and green"]),
        (
            "<p>Rent is <b>high</b> &amp; rising</p><p>Help us</p>",
            ["Rent is high & rising", "Help us"],
        ),
        ("See [our plan](https://example.org/a) **now**", ["See our plan now"]),
        ("Wages < rent and rent > wages", ["Wages < rent and rent > wages"]),
        ("> Cars are fine\nNo, cars pollute", ["> Cars are fine", "No, cars pollute"]),
        ("&gt; Cars are fine. Buy one.\nNo", ["> Cars are fine. Buy one.", "No"]),
        ("> Cars pollute\n> Ban them", ["Cars pollute", "Ban them"]),
        ("[quote]Cars are fine[/quote]Not so", ["Not so"]),
        ("Not so\n-----Original Message-----\nCars are fine", ["Not so"]),
        ("Dear Mayor,\nPlant trees.\nJo Doe", ["Dear Mayor", "Plant trees.", "Jo Doe"]),
        ("High rents, low wages", ["High rents, low wages"]),
        ("Thanks for the new library", ["Thanks for the new library"]),
        ("N/A", []),
    ],
)
def test_sentences(text, expected):
    assert [sentence.sentence for sentence in split(text)] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Two worries\n--\nThe bridge is weak. Buses are rare.",
        "No.\nOn Monday our doctor wrote: the clinic will close. That is a loss.",
        "Hey rents keep rising",
        "Good evening classes are hard to find.",
        ">20 pupils share a room.\nBuild another.",
        "Mend the pier.\nThanks,\nBest Regards Cafe",
    ],
)
def test_no_word_is_lost_as_a_greeting_a_quote_or_a_signature(text):
    assert [word for found in split(text) for word in words(found.sentence)] == words(text)


def test_a_wrapped_line_is_one_sentence():
    text = "The council promised us a new bridge over the river and\nnever built it."
    assert [sentence.sentence for sentence in split(text)] == [text]


def test_a_long_text_without_stops_loses_no_word():
    text = " ".join(f"word{chr(97 + n % 26)}" for n in range(500))
    found = [sentence.sentence.split() for sentence in split(text)]
    assert max(map(len, found)) <= MAX_WORDS
    assert [word for sentence in found for word in sentence] == text.split()


@given(MESSY)
def test_offsets_point_into_the_original_in_order(text):
    masked, position = mask(text), 0
    assert len(masked) == len(text)
    for start, end, sentence in split(text):
        assert position <= start < end <= len(text)
        assert masked[start:end].replace(GAP, "") == sentence
        position = end


def test_stretches_are_runs_of_clauses():
    assert stretches("I think zoos are cruel, because cages (all 1,200) are small.") == [
        "zoos are cruel",
        "cages",
        "all 1,200",
        "are small",
        "zoos are cruel, because cages",
        "zoos are cruel, because cages (all 1,200) are small",
        "cages (all 1,200) are small",
    ]


@given(MESSY)
def test_a_wording_is_a_short_stretch_of_its_sentence(sentence):
    for wording in stretches(sentence):
        assert wording in " ".join(sentence.split())
        assert len(wording.split()) <= 20
        assert presentable(wording, {})


def test_capitals_are_kept_for_names_only():
    names = proper_names(["we love living in Leeds", "the roads of Leeds are bad", "Roads Are Bad"])
    assert presentable("FIX THE ROADS IN LEEDS", names) == "Fix the roads in Leeds"
    assert presentable("we need a BETTER NHS", names) == "We need a better NHS"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Die Mieten in unserer Stadt sind viel zu hoch", "de"),
        ("Necesitamos más autobuses en el centro de la ciudad", "es"),
        ("房租太高了", "zh"),
        ("MORE PARKS, BIKE LANES, LESS CONDOS", None),
        ("Repair Avenida de las Flores and the plaza", None),
        ("Traffic", None),
        ("", None),
    ],
)
def test_other_languages(text, language):
    assert other_language(text) == language


def test_signatures_agree_for_near_copies_only():
    letter = "Please keep the Oak Street pool open through the winter for our swimming club"
    agreement = [
        np.mean(signature(letter) == signature(other))
        for other in (
            letter.replace("winter", "wintre!"),
            "The winter buses on Oak Street run late",
        )
    ]
    assert agreement[0] > 0.7
    assert agreement[1] < 0.3
    assert signature("We should ban zoos because cages are cruel", "We should ban zoos") is None


@given(st.integers(0, 2**32 - 1), st.integers(0, HASHES))
def test_sketches_never_differ_in_more_places_than_their_signatures(seed, changed):
    rng = np.random.default_rng(seed)
    first, other = rng.integers(-(2**31), 2**31, (2, HASHES), dtype=np.int32)
    second = np.where(rng.permutation(HASHES) < changed, other, first)
    low, high = sketch(first) ^ sketch(second)
    assert changed / 3 - 5 < int(low | high).bit_count() <= changed
