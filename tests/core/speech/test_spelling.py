import pytest

from facewright.core.speech.spelling import guess_phones

KNOWN = {"no": "N OW", "face": "F EY S", "wright": "R AY T", "bob": "B AA B"}


@pytest.mark.parametrize(
    ("word", "phones"),
    {
        "nooooo": "N OW",
        "bob's": "B AA B Z",
        "facewright": "F EY S R AY T",
        "phlimb": "F L IH M",
        "zorbate": "Z AO R B EY T",
        "mmm": "M",
    }.items(),
)
def test_guesses(word, phones):
    assert " ".join(guess_phones(word, KNOWN.get)) == phones
