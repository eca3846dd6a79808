import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.timecode import (
    TimecodeRate,
    format_timecode,
    parse_rate,
    parse_timecode,
    real_seconds,
    seconds_between,
)

RATES = ["23.976", "24", "25", "29.97", "29.97 DF", "30", "50", "59.94", "59.94 DF", "60", "120"]


@pytest.mark.parametrize(
    ("text", "rate", "seconds"),
    [
        ("10:00:00:12", "25", 36000.48),
        ("01:00:00:00", "23.98", 3603.6),
        ("01:00:00:00", "30000/1001 NDF", 3603.6),
        ("01:00:00;00", "29,97", 107_892 * 1.001 / 30),
        ("01:00:00:00", "29.97df", 107_892 * 1.001 / 30),
        ("00:01:00;02", "30", 1800 * 1.001 / 30),
        ("00:01:00;04", "59.94", 3600 * 1.001 / 60),
        ("25:00:01:30.5", "60", 3601 + 30.5 / 60),
    ],
)
def test_known_labels(text, rate, seconds):
    assert parse_timecode(text, parse_rate(rate)) == pytest.approx(seconds, abs=1e-9)


@pytest.mark.parametrize("rate", [*map(parse_rate, RATES)], ids=RATES)
def test_random_frames_survive_their_labels_and_wrap_at_midnight(rate):
    frames = round(rate.day * rate.fps)
    for frame in (0, frames - 1, *np.random.default_rng(0).integers(0, frames, 300)):
        label = format_timecode(frame / rate.fps, rate)
        assert parse_timecode(label, rate) * rate.fps == pytest.approx(frame, abs=1e-6)
        assert format_timecode((frame + 0.9) / rate.fps - rate.day, rate) == label
    assert parse_rate(str(rate)) == rate


def test_drop_frame_labels_match_a_counter_that_skips():
    counted = [
        f"00:{minute:02}:{second:02};{frame:02}"
        for minute in range(12)
        for second in range(60)
        for frame in range(30)
        if second or frame > 1 or minute % 10 == 0
    ]
    rate = parse_rate("29.97 DF")
    assert [format_timecode(n / rate.fps, rate) for n in range(len(counted))] == counted


@pytest.mark.parametrize("rate", [*map(parse_rate, RATES)], ids=RATES)
def test_a_second_across_midnight(rate):
    before, after = (parse_timecode(text, rate) for text in ("23:59:59:10", "00:00:00:10"))
    assert seconds_between(before, after, rate.day) == pytest.approx(rate.base / rate.fps)
    assert seconds_between(after, before, rate.day) == pytest.approx(-rate.base / rate.fps)


def test_a_label_read_as_a_clock():
    assert real_seconds(36000.5, parse_rate("23.976")) == pytest.approx(36000.5 * 1.001)


@pytest.mark.parametrize(
    ("text", "rate", "cause"),
    [
        ("10:00:00", "25", "not a timecode"),
        ("10:00:00:25", "25", "no timecode"),
        ("10:60:00:00", "25", "no timecode"),
        ("10:01:00;01", "29.97", "skips"),
        ("10:00:00;00", "25", "no drop-frame"),
        ("10:00:00:00", "29.5", "not a timecode rate"),
        ("10:00:00:00", "0", "not a timecode rate"),
    ],
)
def test_refusals(text, rate, cause):
    with pytest.raises(FacewrightError, match=cause):
        parse_timecode(text, parse_rate(rate))


def test_mistyped_text_is_read_within_the_day_or_refused():
    random, refused = np.random.default_rng(1), 0
    for _ in range(2000):
        text = list("23:59:59;29.5|30000/1001")
        for at in random.choice([n for n, c in enumerate(text) if c != "|"], 2):
            text[at] = random.choice([*"0123456789:;.,/ -e²", ""])
        label, rate = "".join(text).split("|")
        try:
            assert 0 <= parse_timecode(label, parse_rate(rate)) < TimecodeRate(30, True).day
        except FacewrightError:
            refused += 1
    assert 500 < refused < 2000
