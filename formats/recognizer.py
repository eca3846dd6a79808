"""The phones in a recording of speech, with or without its text, by PocketSphinx."""

import ctypes
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish, portion
from ..core.rig.name_matching import listed
from ..core.speech.phones import CONSONANTS, VOWELS
from ..core.speech.spelling import guess_phones
from ..core.speech.timings import SILENCE, Phone, Timings, Word
from ..core.speech.utterances import FRAME, find_utterances, share_words
from .audio import check_duration
from .dialogue import spoken_words

_RATE, _FRAME_SAMPLES = 16_000, 160  # the acoustic model's
_PADDING = 10  # frames of silence around an utterance, which the search expects
_WINDOW_DELAY = 0.008  # a frame is 25.6 ms long, so it describes the sound just after its start
_PEAK, _DITHER = 20_000, 3.0  # of 16 bits. Digital silence would skew the mean spectrum
# Log likelihoods for a frame of speech. The right text of a clear recording has about -12.
_GOOD_FIT, _MUCH_WORSE = -35.0, 25.0
_MOST_WORDS = 12  # in a second


class _Fit(NamedTuple):
    """An utterance's phones and words, timed in frames."""

    phones: list[Phone]
    words: list[Word]
    score: float


def recognize(samples: Floats, rate: float, text: str | None = None) -> Timings:
    """Return the phones and words of mono speech. The model is of US English."""
    return finish(recognize_steps(samples, rate, text))


def recognize_steps(samples: Floats, rate: float, text: str | None = None) -> Steps[Timings]:
    """As `recognize`. Where the text does not fit the sound, the sound wins, with a warning."""
    if not find_spec("pocketsphinx"):
        raise FacewrightError(
            "Recognizing speech needs the extra 'speech': pip install \"facewright[speech]\". "
            "Or give a file of timings."
        )
    samples = np.asarray(samples, np.float32)
    if samples.ndim != 1 or not 1000 <= rate <= 1e6 or not np.isfinite(samples).all():
        raise FacewrightError("The sound must be one channel of finite samples, and its rate.")
    duration = len(samples) / rate
    check_duration("The sound", duration)
    words = spoken_words(text or "")
    warnings = []
    if text and text.strip() and not words:
        warnings.append("The text has no words in Latin letters, so only the sound was used.")
    yield Progress(0.0, "Listening")
    if (ratio := Fraction(_RATE, round(rate))) != 1:
        from scipy.signal import resample_poly  # slower to import than a line is to recognize

        samples = resample_poly(samples, ratio.numerator, ratio.denominator)
    spans = find_utterances(samples, _RATE)
    if not spans:
        return Timings((Phone(SILENCE, 0.0, duration),), (), ("No speech was heard.",))
    sounds = [_as_pcm(samples[a * _FRAME_SAMPLES : b * _FRAME_SAMPLES]) for a, b in spans]

    _import_pocketsphinx()
    sphinx = _Sphinx()
    if guessed := sphinx.learn(words):
        warnings.append(f"The dictionary lacks {listed(guessed, 5)}, so their sound was guessed.")
    shares, begun = [words] * len(spans), 0.0
    if words and len(spans) > 1:
        begun = 0.4
        shares = share_words(words, (yield from portion(sphinx.skim(sounds, words), 0, begun)))
        if missing := len(words) - sum(map(len, shares)):
            warnings.append(f"{missing} words of the text were not heard, and are left out.")
    phones, said, misfits = list[Phone](), list[Word](), []
    for number, ((first, end), sound, share) in enumerate(zip(spans, sounds, shares, strict=True)):
        yield Progress(begun + (1 - begun) * number / len(spans), "Timing the phones")
        fit, follows_text = sphinx.best_fit(sound, share)
        if words and not follows_text and (share or fit.words):
            misfits.append(f"{first * FRAME:.1f} to {end * FRAME:.1f} s")
        phones += (Phone(*each) for each in _placed(fit.phones, first, end))
        said += (Word(*each) for each in _placed(fit.words, first, end))
    if misfits:
        warnings.append(
            f"The text does not fit the sound from {', '.join(misfits[:3])}"
            f"{' and elsewhere' * (len(misfits) > 3)}, so only the sound was used there. "
            "Check the text."
        )
    if not phones:
        warnings.append("No speech was heard.")
    return Timings(_with_pauses(phones, duration), tuple(said), tuple(warnings))


class _Sphinx:
    """The decoders, each loaded when it is first needed."""

    @cached_property
    def _aligner(self) -> Any:
        return _decoder(lm=None, beam=1e-80, pbeam=1e-80, wbeam=1e-60)

    @cached_property
    def _listener(self) -> Any:
        return _decoder(maxhmmpf=3000)

    @cached_property
    def _phone_listener(self) -> Any:
        from pocketsphinx import get_model_path

        model = get_model_path("en-us/en-us-phone.lm.bin")
        return _decoder(lm=None, allphone=model, lw=2.0, beam=1e-20, pbeam=1e-20)

    def learn(self, words: Sequence[str]) -> list[str]:
        """Add the words that the dictionary lacks, and return them."""
        lookup = self._aligner.lookup_word
        guesses = {w: guess_phones(w, lookup) for w in dict.fromkeys(words) if not lookup(w)}
        for word, phones in guesses.items():
            self._aligner.add_word(word, " ".join(phones), False)
        return list(guesses)

    def skim(self, sounds: Sequence[bytes], words: Sequence[str]) -> Steps[list[list[str]]]:
        """Return what a listener who expects this text hears in each utterance."""
        from pocketsphinx.lm import ArpaBoLM

        with tempfile.TemporaryDirectory() as folder:
            model_path, dictionary = Path(folder, "text.lm"), Path(folder, "text.dict")
            model = ArpaBoLM(text=" ".join(words), add_start=True)
            model.compute()
            model.write_file(str(model_path))
            entries = (f"{word} {self._aligner.lookup_word(word)}\n" for word in sorted(set(words)))
            dictionary.write_text("".join(entries), "utf-8")
            decoder = _decoder(lm=str(model_path), dict=str(dictionary))
        heard: list[list[str]] = []
        for sound in sounds:
            yield Progress(len(heard) / len(sounds), "Finding the text in the sound")
            heard.append(_hear(decoder, sound))
        return heard

    def best_fit(self, sound: bytes, words: Sequence[str]) -> tuple[_Fit, bool]:
        """Return the utterance's phones, and whether they are those of the words."""
        written = self._align(sound, words)
        if written and written.score > _GOOD_FIT:
            return written, True
        # Noise or an accent makes any words fit badly, so the text is weighed against the ear.
        heard = self._align(sound, _hear(self._listener, sound))
        if written and (heard is None or written.score > heard.score - _MUCH_WORSE):
            return written, True
        return heard or self._bare_phones(sound), False

    def _align(self, sound: bytes, words: Sequence[str]) -> _Fit | None:
        if not 0 < len(words) <= _MOST_WORDS * len(sound) / 2 / _RATE:
            return None
        self.learn(words)
        decoder = self._aligner
        try:
            decoder.set_align_text(" ".join(words))
            if len(_hear(decoder, sound)) != len(words):
                return None
            decoder.set_alignment()  # the first pass times only the words
            _decode(decoder, sound)
        except RuntimeError:  # no path through all the words
            del self._aligner  # its state is unknown, so the next utterance gets a new one
            return None
        phones, said, score = [], [], 0.0
        for word in decoder.get_alignment():
            own = [(p.name, p.start, p.start + p.duration, p.score) for p in word]
            score += sum(phone[3] for phone in own)
            if own[0][0] in VOWELS | CONSONANTS:
                phones += [Phone(*phone[:3]) for phone in own]
                said.append(Word(re.sub(r"\(\d+\)$", "", word.name), own[0][1], own[-1][2]))
        return _Fit(phones, said, score / max(sum(p.end - p.start for p in phones), 1))

    def _bare_phones(self, sound: bytes) -> _Fit:
        """For sounds in which no word is heard, such as a cry."""
        _decode(self._phone_listener, sound)
        found = (
            Phone(s.word, s.start_frame, s.end_frame + 1) for s in self._phone_listener.seg() or ()
        )
        return _Fit([phone for phone in found if phone.name in VOWELS | CONSONANTS], [], 0.0)


def _import_pocketsphinx() -> None:
    """Debian's Blender loads an old PocketSphinx with FFmpeg, whose functions would be called.

    Deep binding also bypasses Blender's jemalloc. That is safe while PocketSphinx frees only what
    it allocated itself; its JSGF parser frees `strdup`'s results, so use no grammars.
    """
    if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "ps_init"):
        flags = sys.getdlopenflags()
        sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
        try:
            import_module("pocketsphinx")
        finally:
            sys.setdlopenflags(flags)


def _decoder(**settings: Any) -> Any:
    from pocketsphinx import Decoder

    # The later passes are slow, and their lattices give times that alignment cannot follow.
    try:
        return Decoder(loglevel="FATAL", fwdflat=False, bestpath=False, **settings)
    except RuntimeError:
        raise FacewrightError(
            "PocketSphinx could not load its model. Install it again, or give a file of timings."
        ) from None


def _decode(decoder: Any, sound: bytes) -> None:
    decoder.start_utt()
    decoder.process_raw(sound, full_utt=True)
    decoder.end_utt()


def _hear(decoder: Any, sound: bytes) -> list[str]:
    _decode(decoder, sound)
    hypothesis = decoder.hyp()
    return str(hypothesis.hypstr).split() if hypothesis else []


def _as_pcm(samples: Floats) -> bytes:
    centered = samples - samples.mean()
    padded = np.pad(
        centered * (_PEAK / max(np.abs(centered).max(), 1e-9)), _PADDING * _FRAME_SAMPLES
    )
    return (
        (padded + np.random.default_rng(0).normal(0, _DITHER, len(padded))).astype("<i2").tobytes()
    )


def _placed(
    items: Sequence[tuple[str, float, float]], first: int, end: int
) -> list[tuple[str, float, float]]:
    """Turn an utterance's frames into the recording's seconds."""

    def seconds(frame: float) -> float:
        time = (first + frame - _PADDING) * FRAME + _WINDOW_DELAY
        return round(min(max(time, first * FRAME), end * FRAME), 4)

    return [(name, seconds(start), seconds(stop)) for name, start, stop in items]


def _with_pauses(phones: list[Phone], duration: float) -> tuple[Phone, ...]:
    whole, reached = [], 0.0
    for phone in phones:
        if phone.start > reached:
            whole.append(Phone(SILENCE, reached, phone.start))
        whole.append(phone)
        reached = phone.end
    return (*whole, Phone(SILENCE, reached, duration)) if duration > reached else tuple(whole)
