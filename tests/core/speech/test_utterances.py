import numpy as np

from facewright.core.speech.utterances import find_utterances, share_words


def test_unbroken_speech_is_cut_where_it_is_quietest():
    level = np.repeat(np.tile([1.0, 0.2], 150), 10)
    level[1490:1510] = 0.001
    samples = np.repeat(level, 10) * np.random.default_rng(0).normal(size=30_000)
    (first, cut), (again, end) = find_utterances(samples, 1000)
    assert (first, again, end) == (0, cut, 3000)
    assert abs(cut - 1500) < 5


def test_misheard_and_missed_words_stay_with_their_neighbors():
    shares = share_words(list("abcdefg"), [list("axc"), [], list("dfg")])
    assert shares == [list("abc"), [], list("defg")]
