"""Each figure of a take: its name, the value from which it is a fault, and the words for that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Rule:
    label: str
    kind: str = ""  # of fault; none for a figure that is only shown
    limit: float = 0.0
    weight: float = 1.0  # how much it matters to the delivery
    stage: str = ""  # where to look for the cause
    words: str = ""  # with {value}, {names} and {when}
    advice: str = ""
    # Where the usual value depends on actor and rig, a take that stands out from its like is at
    # fault from this value on.
    floor: float | None = None
    follows: tuple[str, ...] = ()  # kinds of fault that explain it, if at the same time


_UPSETS = ("dropout", "freeze", "noise", "residual", "rejection")
_MEND = "Check the tracking there, or use another take."

RULES = {
    "residual_mm": Rule(
        "Mean residual, mm",
        "residual",
        limit=2.0,
        weight=3,
        floor=0.5,
        stage="binding",
        words="The rig misses the markers by {value} mm on average",
        advice="Check the neutral frame and the actor. If the dots were repainted, refit.",
    ),
    "worst_residual_mm": Rule(
        "Worst residual, mm",
        "residual",
        limit=3.5,
        weight=2,
        floor=1.0,
        stage="capture or rig",
        words="The rig misses the markers by {value} mm {when}",
        advice="If the cleaned markers look right there, the rig lacks this expression. "
        "If not, check the cameras' calibration.",
        follows=("noise",),
    ),
    "stray_marker_mm": Rule(
        "Stray marker, mm",
        "stray marker",
        limit=3.5,
        weight=1.5,
        floor=1.5,
        stage="capture",
        words="{names}: {value} mm farther off than the markers nearby, {when}",
        advice="One marker has come loose, or two have each other's labels. Relabel or exclude it.",
        follows=("residual",),
    ),
    "dropout_seconds": Rule(
        "Longest dropout, s",
        "dropout",
        limit=0.3,
        weight=2,
        stage="capture",
        words="Most of the face is lost for {value} s, {when}",
        advice=f"The motion there is a guess. {_MEND}",
    ),
    "frozen_seconds": Rule(
        "Longest freeze, s",
        "freeze",
        limit=0.5,
        weight=2,
        stage="capture",
        words="The recording repeats one frame for {value} s, {when}",
        advice=f"The tracker lost the face or stalled. {_MEND}",
    ),
    "missing_percent": Rule(
        "Missing samples, %",
        "gap",
        limit=8.0,
        weight=1.5,
        stage="capture",
        words="{value}% of the samples are missing, most of all from {names}",
        advice="They are filled from the other markers. Check what hid them.",
        follows=("dropout",),
    ),
    "longest_gap_seconds": Rule(
        "Longest gap, s",
        "gap",
        limit=2.5,
        stage="capture",
        words="{names}: missing for {value} s, {when}",
        advice="The gap is filled from the other markers. Check that part of the face.",
        follows=("dropout",),
    ),
    "unseen_markers": Rule(
        "Markers never seen",
        "gap",
        limit=1,
        stage="capture",
        words="{names}: bound, but never seen in this take",
        advice="Check for markers that fell off or were renamed.",
    ),
    "swapped_seconds": Rule(
        "Swapped labels, s",
        "swap",
        limit=0.75,
        weight=0.7,
        stage="capture",
        words="{names}: under the wrong label for {value} s, longest {when}",
        advice="Cleanup put the labels right. Check that it chose well.",
    ),
    "rejected_percent": Rule(
        "Rejected samples, %",
        "spikes",
        limit=0.5,
        stage="capture",
        words="{value}% of the samples jump away from the face, most of all from {names}",
        advice="Cleanup replaced them. Look for reflections or ghost markers.",
        follows=("rejection",),
    ),
    "longest_rejection_seconds": Rule(
        "Longest rejection, s",
        "rejection",
        limit=1.0,
        stage="cleanup",
        words="{names}: rejected as out of place for {value} s, {when}",
        advice="If the raw marker is right, set fix_spikes to false. If not, it has come loose.",
    ),
    "noise_mm": Rule(
        "Marker noise, mm",
        "noise",
        limit=0.45,
        weight=1.5,
        floor=0.2,
        stage="capture",
        words="The markers shake by {value} mm {when}",
        advice="Check focus, light and calibration. More smoothing hides some of it.",
    ),
    "stabilization_mm": Rule(
        "Stabilization error, mm",
        "stabilization",
        limit=5.0,
        floor=1.5,
        stage="stabilization",
        words="The stillest markers of the face drift by {value} mm {when}",
        advice="Head motion may have leaked into the face. Check the nose and temple markers.",
        follows=_UPSETS,
    ),
    "headgear_slip_mm": Rule(
        "Headgear slip, mm",
        "stabilization",
        limit=8.0,
        weight=0.7,
        floor=2.0,
        stage="capture",
        words="The head markers move by {value} mm against the face {when}",
        advice="The headgear slipped. Exclude its markers if the face drifts with it.",
        follows=_UPSETS,
    ),
    "head_jump_mm": Rule(
        "Head jump, mm",
        "head jump",
        limit=12.0,
        stage="capture",
        words="The head jumps by {value} mm in one frame, {when}",
        advice="Look for dropped frames, a splice or a knocked camera.",
        follows=_UPSETS,
    ),
    "saturated_percent": Rule(
        "Saturation, % of frames",
        "saturation",
        limit=25.0,
        stage="rig",
        words="{names}: at the limit in up to {value}% of the frames, longest {when}",
        advice="Check the neutral and any gain. If they are right, the rig needs more range.",
    ),
    "jitter_mm": Rule(
        "Jitter, mm",
        "jitter",
        limit=1.2,
        weight=2,
        floor=0.3,
        stage="capture or solve",
        words="The curves shake by {value} mm {when}, {names} most of all",
        advice="Mend the noise at its source, or raise the smoothing.",
    ),
    "pop_mm": Rule(
        "Largest pop, mm",
        "pop",
        limit=8.0,
        floor=4.0,
        stage="capture or solve",
        words="{names} pops by {value} mm {when}",
        advice="Compare the stages on that frame, to see where it enters.",
        follows=(*_UPSETS, "jitter"),
    ),
    "closure_gap_mm": Rule(
        "Lips left open, mm",
        "lip closure",
        limit=2.5,
        weight=1.5,
        stage="solve",
        words="The lips stay {value} mm open where the actor's meet, worst {when}",
        advice="Check the neutral and the lip markers, or teach a closed mouth as an example.",
    ),
    "lip_crossing_mm": Rule(
        "Lips crossing, mm",
        "lip crossing",
        limit=7.0,
        weight=0.5,
        stage="rig",
        words="The lips pass {value} mm through each other {when}",
        advice="Check the neutral, and the controls that close the mouth.",
    ),
    "lip_closures": Rule("Lip closures"),
    "missed_closures": Rule("Closures missed"),
    "motion_mm": Rule("Largest motion, mm"),
    "stillness": Rule(
        "No motion",
        "no motion",
        limit=1,
        weight=3,
        stage="capture or rig",
        words="Nothing on the face moves",
        advice="Unless this is a neutral take, check that its channels drive the rig's controls.",
    ),
    "binding_doubt": Rule(
        "Binding doubt",
        "binding",
        limit=0.5,
        weight=3,
        stage="binding",
        words="The markers may be bound to the wrong places on the face",
        advice="Check the pictures, and give three landmarks or a saved binding.",
    ),
}


def distinct_faults(
    faults: Sequence[Mapping[str, Any]],
) -> list[tuple[Mapping[str, Any], list[str]]]:
    """Return the first of a take's faults under each rule, and the nodes that found one.

    A fault of the capture shows on every character, and is worth saying once.
    """
    groups: dict[str, tuple[Mapping[str, Any], list[str]]] = {}
    for fault in faults:
        groups.setdefault(fault["figure"], (fault, []))[1].append(fault["node"])
    return list(groups.values())


def fault_sentences(faults: Sequence[Mapping[str, Any]]) -> list[str]:
    """Say each distinct fault, after the characters that have it if the run names any."""
    sentences = []
    for fault, nodes in distinct_faults(faults):
        where = ", ".join(filter(None, (node.partition("@")[2] for node in nodes)))
        sentences.append(f"On {where}: {fault['text']}" if where else fault["text"])
    return sentences
