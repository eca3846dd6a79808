# ruff: noqa: RUF001
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.speech.phones import labeled_phones, to_arpabet


@pytest.mark.parametrize(
    ("phone", "labels"),
    {
        "AA": ["AA1", "aa", "ɑː", "ã", "AI", "aa0_B"],
        "M": ["m", "m̩", "MBP", "A", "em"],
        "CH": ["t͡ʃ", "tʃʰ", "ch"],
        "OW": ["ˈoʊ", "əʊ"],
        "SIL": ["", " sp", "<sil>", "rest", "X"],
    }.items(),
)
def test_one_label(phone, labels):
    assert {to_arpabet(label) for label in labels} == {phone}


def read(text):
    phones, warnings = labeled_phones("a", [(n, n + 1, x) for n, x in enumerate(text.split())])
    return " ".join(phone.name for phone in phones), len(warnings)


def test_a_label_is_read_in_its_neighbors_notation():
    assert read("L AH1 V") == ("L AH V", 0)
    assert read("l V v") == ("L AH V", 0)
    assert read("y eh s") == ("Y EH S", 0)
    assert read("t y ʁ") == ("T UW R", 0)
    assert read("h ɪə m") == ("HH IH AH M", 0)


def test_few_unknown_labels_warn_and_many_are_refused():
    assert read("m aa 中 m aa") == ("M AA AH M AA", 1)
    with pytest.raises(FacewrightError, match="not phones"):
        read("some other words")
