"""The phones and the sound of a line, from whichever file the user chose."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.progress import Progress, Steps
from ...core.speech.timings import Timings
from ...formats.audio import AUDIO_EXTENSIONS, mixed_down, read_audio
from ...formats.dialogue import dialogue_beside, read_dialogue
from ...formats.reading import checked_file
from ...formats.recognizer import recognize_steps
from ...formats.timings import TIMINGS_EXTENSIONS, read_timings, sound_beside
from .sound_decoding import decode_sound


class Speech(NamedTuple):
    timings: Timings
    sound: tuple[Floats, float] | None
    sound_path: Path | None
    source: str  # for the operator's report


def read_speech(
    path: Path, sound_path: Path | None, text: str, speaker: str, fps: float
) -> Steps[Speech]:
    """A sound's text, or the sound of timings, is looked for beside it unless it is given."""
    yield Progress(0.0, "Reading")
    if path.suffix.lower() in TIMINGS_EXTENSIONS:
        timings = read_timings(path, speaker=speaker, fps=fps)
        sound = read_sound(sound_path) if sound_path else None
        if not sound_path and (found := sound_beside(path, timings)):
            try:
                sound, sound_path = read_sound(found), found
            except FacewrightError as error:
                warning = f"The sound beside the timings is not used. {error}"
                timings = replace(timings, warnings=(*timings.warnings, warning))
        return Speech(timings, sound, sound_path, f"'{path.name}'")
    sound, source = read_sound(path), "the sound and its text" if text.strip() else "the sound"
    if not text.strip() and (script := dialogue_beside(path)):
        text, source = read_dialogue(script), f"the sound and '{script.name}'"
    return Speech((yield from recognize_steps(*sound, text)), sound, path, source)


def read_sound(path: Path) -> tuple[Floats, float]:
    """Blender also decodes AAC, and the sound of a video."""
    if path.suffix.lower() in AUDIO_EXTENSIONS:
        return read_audio(path)
    with checked_file(path):
        try:
            sound = decode_sound(path)
        except FacewrightError:
            raise FacewrightError(
                f"'{path.name}' is neither timings nor a sound that this Blender can read. Choose "
                "a WAV, FLAC, Ogg or MP3, or a TextGrid, HTS, Rhubarb or Papagayo file."
            ) from None
    return mixed_down(path.name, sound.blocks, sound.rate), sound.rate
