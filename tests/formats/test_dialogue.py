import sys

import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.dialogue import spoken_words


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("“Don\u2019t—well-known café!” [sighs]", "don't well known cafe"),
        ("Dr. No's 3rd try & 'go'", "doctor no's third try and go"),
        (
            "In 1984, 1,200 of 007",
            "in nineteen eighty four one thousand two hundred of zero zero seven",
        ),
        ("$2.50 at 9:05, 0.5%", "two dollars fifty at nine oh five zero point five percent"),
        ("1\n00:00:01,000 --> 00:00:02,000\n<i>Runnin' late</i>\n", "runnin' late"),
    ],
)
def test_text_becomes_what_is_said(text, said):
    assert " ".join(spoken_words(text)) == said


def test_only_digits_need_num2words(monkeypatch):
    monkeypatch.setitem(sys.modules, "num2words", None)
    assert spoken_words("Two cats") == ["two", "cats"]
    with pytest.raises(FacewrightError, match="spell the numbers out"):
        spoken_words("2 cats")
