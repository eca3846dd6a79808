"""`facewright lipsync`: speech, or the timings of its phones, to curves on a rig."""

from argparse import Namespace
from pathlib import Path
from textwrap import shorten

from ..core.errors import FacewrightError
from ..core.rig.curves import ControlCurves
from ..core.rig.face_rig import FaceRig
from ..core.rig.name_matching import listed
from ..core.speech.learning import learn_visemes
from ..core.speech.settings import LipSyncSettings
from ..core.speech.visemes_default import default_visemes
from ..core.speech.workflow import lip_sync
from ..formats.audio import AUDIO_EXTENSIONS, read_audio
from ..formats.captured import read_capture
from ..formats.dialogue import dialogue_beside, read_dialogue
from ..formats.live_link import write_live_link
from ..formats.timings import TIMINGS_EXTENSIONS, read_timings, sound_beside
from ..formats.viseme_file import read_visemes, write_visemes
from .grammar.lipsync import NUMBERS
from .lipsync_outputs import Recording, Spoken, check_outputs, write_output
from .paths import check_exists, extension
from .progress_line import finish_with_progress
from .report import Report
from .rigs import open_rig


def run(arguments: Namespace) -> Report:
    optional = ("text_file", "audio", "over", "visemes", "rig_table")
    used = [arguments.speech, arguments.rig, *(arguments.learn or ())]
    used += filter(None, (getattr(arguments, name) for name in optional))
    for path in used:
        check_exists(path)
    check_outputs(arguments, used)
    _refuse_unused(arguments)
    given = {name: value for name in NUMBERS if (value := getattr(arguments, name)) is not None}
    settings = LipSyncSettings(**given, contact=not arguments.no_contact)
    visemes = read_visemes(arguments.visemes) if arguments.visemes else None

    opened = open_rig(arguments.rig, arguments.control, arguments.rig_table)
    rig, notes, warnings = opened.rig, list[str](), list(opened.warnings)
    over = _read_solve(arguments.over, rig, warnings) if arguments.over else None
    if visemes is None and opened.face is not None:
        from ..facial_addon.scene.speech_record import stored_visemes

        visemes = stored_visemes(opened.face)
    if arguments.learn:
        take, said = arguments.learn
        curves = _read_solve(take, rig, warnings)
        timings = _heard(said, None, None, notes).timings if _is_sound(said) else read_timings(said)
        warnings += timings.warnings
        visemes = learn_visemes(rig, curves, timings)
    speech = _read_speech(arguments, notes, warnings)
    result = lip_sync(rig, speech.timings, visemes, speech.sound, settings, over=over)
    warnings += [*speech.timings.warnings, *result.warnings]

    spoken = Spoken(result.curves, speech, visemes, settings, over)
    warnings += write_output(arguments, opened, spoken)
    if arguments.live_link:
        warnings += write_live_link(arguments.live_link, result.curves, rig=rig)
    if arguments.save_visemes:
        write_visemes(arguments.save_visemes, visemes or default_visemes(rig))
    written = list(filter(None, (arguments.output, arguments.live_link, arguments.save_visemes)))
    warnings = list(dict.fromkeys(warnings))  # a scene's line repeats the solver's
    figures = {
        "frames": len(result.curves.times),
        "duration": result.curves.duration,
        "phones": result.phones,
        "controls": result.curves.names,
        "speech_controls": result.controls,
        "widest_closure_mm": result.widest_closure,
        "sound": str(speech.sound_file) if speech.sound_file else None,
        "outputs": [str(path) for path in written],
        "warnings": warnings,
    }
    lines = [*notes, result.summary(), *(f"Wrote {path}" for path in written)]
    return Report(lines, figures, tuple(warnings))


def _is_sound(path: Path) -> bool:
    if extension(path) not in (*AUDIO_EXTENSIONS, *TIMINGS_EXTENSIONS):
        raise FacewrightError(
            f"'{path.name}' is neither a sound nor the timings of one. Give a WAV, FLAC, Ogg or "
            "MP3 file, or a Praat TextGrid, HTS labels, or a Rhubarb or Papagayo file."
        )
    return extension(path) in AUDIO_EXTENSIONS


def _refuse_unused(arguments: Namespace) -> None:
    is_sound = _is_sound(arguments.speech)
    for name in ("audio", "speaker", "fps") if is_sound else ("text", "text_file"):
        if getattr(arguments, name):
            raise FacewrightError(
                f"'{arguments.speech.name}' {'is a sound' if is_sound else 'has its timings'}, so "
                f"--{name.replace('_', '-')} has no use. Leave it out."
            )
    if arguments.fps and extension(arguments.speech) != ".dat":
        raise FacewrightError("--fps is only for a .dat file, which states no rate. Leave it out.")


def _read_speech(arguments: Namespace, notes: list[str], warnings: list[str]) -> Recording:
    path = arguments.speech
    if _is_sound(path):
        return _heard(path, arguments.text, arguments.text_file, notes)
    rate = {"fps": arguments.fps} if arguments.fps else {}
    timings = read_timings(path, speaker=arguments.speaker, **rate)
    if arguments.audio:
        return Recording(timings, read_audio(arguments.audio), arguments.audio)
    if beside := sound_beside(path, timings):
        try:
            sound = read_audio(beside)
            notes.append(f"Took the sound from {beside}")
            return Recording(timings, sound, beside)
        except FacewrightError as error:
            warnings.append(f"The sound beside the timings is not used. {error}")
    return Recording(timings, None, None)


def _heard(path: Path, text: str | None, script: Path | None, notes: list[str]) -> Recording:
    from ..formats.recognizer import recognize_steps

    if not (text or script) and (script := dialogue_beside(path)):
        notes.append(f"Took the text from {script}")
    text, sound = read_dialogue(script) if script else text, read_audio(path)
    timings = finish_with_progress(recognize_steps(*sound, text))
    if not text and timings.words:  # a misheard word may hide a p, b or m
        heard = shorten(" ".join(word.text for word in timings.words), 200)
        notes.append(f'Heard "{heard}" in {path.name}. If that is wrong, give the text.')
    return Recording(timings, sound, path)


def _read_solve(path: Path, rig: FaceRig, warnings: list[str]) -> ControlCurves:
    """Return curves that were solved onto this rig."""
    curves = read_capture(path).curves
    strangers = [name for name in curves.names if name not in rig.control_names]
    if 2 * len(strangers) > len(curves.names):
        raise FacewrightError(
            f"The curves of '{path.name}' ({listed(strangers, 3)}) are not for '{rig.name}'. "
            "Put them on this rig first, with `facewright solve`."
        )
    if strangers:
        warnings.append(f"The rig lacks these controls of '{path.name}': {listed(strangers)}.")
    return curves
