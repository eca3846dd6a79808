"""Where each panel sits. The sidebar reads from top to bottom as the work does."""

from collections.abc import Iterator

PREFIX = "FACEWRIGHT_PT_"
Outline = dict[str, "Outline"]


def _leaves(*names: str) -> Outline:
    return {name: {} for name in names}


# Class names without the prefix, each with its sub-panels.
OUTLINE: Outline = {
    "main": _leaves("linked"),
    "rig": {
        "transfer": _leaves("transfer_match", "transfer_fixes"),
        **_leaves("example_rigging", "rigging", "controls", "creature", "morphable"),
    },
    "deformer": {
        "scans": _leaves("scan_sources", "scan_registration"),
        "train": _leaves("train_settings", "marker_rig", "quality"),
        "wrinkles": _leaves("wrinkle_masks"),
        **_leaves("pose_correctives", "residual_layer", "secondary_motion"),
    },
    "video": {
        "track_clip": {},
        "cameras": _leaves("size_check"),
        "dots": _leaves("dot_model"),
        "markerless": _leaves("markerless_options"),
        **_leaves("eyes", "footage_preview"),
    },
    "solve": _leaves("markers", "actor", "settings", "keys", "part", "captures", "media"),
    "lip_sync": _leaves("lip_sync_visemes", "lip_sync_settings"),
    "pose": _leaves("pins", "sliders", "pose_library", "layers", "teaching", "finishing"),
    "library": {
        "library_search": {},
        "transitions": _leaves("transition_training", "transition_test"),
    },
    "exports": _leaves("realtime"),
    "batch": _leaves("batch_options"),
    "stage": {
        "witness_cameras": _leaves("witness_options"),
        "props": _leaves("prop_options"),
        **_leaves("drift", "flight"),
        "body_transitions": _leaves("body_clips", "body_training", "body_test"),
    },
}


def _places(outline: Outline, parent: str) -> Iterator[tuple[str, tuple[str, int]]]:
    for order, (name, children) in enumerate(outline.items()):
        yield PREFIX + name, (parent, order)
        yield from _places(children, PREFIX + name)


# Each panel's parent, or "" at the top, and its rank there. In the order that they are read.
PLACES = dict(_places(OUTLINE, ""))
