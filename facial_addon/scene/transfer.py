"""A transfer between two heads of a scene, from reading them to writing the result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.rigid import fit_similarity
from ...core.progress import Progress, Steps, portion
from ...core.rig.face_rig import FaceRig
from ...core.rig.head_frame import head_frame
from ...core.solve.mesh_sequence import MeshSequence
from ...core.transfer.correspondence import Correspondence
from ...core.transfer.fixes import FrameFixer
from ...core.transfer.matching.shared_layout import match_by_order, match_by_uvs
from ...core.transfer.matching.workflow import (
    LandmarkPairs,
    MatchMethod,
    find_correspondence_steps,
    matched_landmarks,
    source_landmarks,
)
from ...core.transfer.settings import DEFAULT_METHOD, Method, TransferSettings
from ...core.transfer.takes import sequence_motion
from ...core.transfer.workflow import Transfer, TransferResult, transfer_rig_steps
from . import storage
from . import transfer_landmarks as landmarks
from . import transfer_motion as motion
from .animation import write_curves
from .face_parts import face_parts, key_of, transformed
from .fcurves import check_animatable
from .overlay_hubs import whole_pose_kept
from .placement import placements
from .rig_reader import read_face
from .transfer_checker import checker_uvs, show_checker
from .transfer_fixes import apply_fixes, lift_fixes, load_fixes, unfixed_rig
from .transfer_keys import as_keys, spared_keys, write_keys
from .transfer_marks import checker_modifiers, is_corrected, landmarks_of, note_source
from .transfer_target import Target

_KEY_TOLERANCE = 1e-4
_LISTED = 4


@dataclass(frozen=True, eq=False)
class Source:
    """A rig, with its objects if it is in the scene."""

    rig: FaceRig
    parts: tuple[Object, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def read(cls, face: Object) -> "Source":
        rig, warnings = read_face(face)
        return cls(rig, tuple(face_parts(face)), warnings)

    @property
    def face(self) -> Object | None:
        return self.parts[0] if self.parts else None


@dataclass(frozen=True, eq=False)
class Job:
    """Each `_steps` method changes the scene only after its last yield."""

    source: Source
    target: Target
    method: Method = DEFAULT_METHOD
    match: MatchMethod = "auto"
    settings: TransferSettings = field(default_factory=TransferSettings)
    symmetric: bool = True
    given_landmarks: LandmarkPairs | None = None  # in place of those in the scene

    def __post_init__(self) -> None:
        if shared := [part for part in self.target.parts if part in self.source.parts]:
            raise FacewrightError(
                f"'{shared[0].name}' is a part of the source '{self.source.rig.name}'. Click the "
                "head that is to get the shapes, and move it aside if it has keys named alike."
            )

    def pairs(self) -> LandmarkPairs | None:
        """Return the landmarks in the two rig spaces, or None while none was corrected."""
        if self.given_landmarks is not None:
            return self.given_landmarks
        empties = [each for head in self._heads() for each in landmarks_of(head).values()]
        if not any(map(is_corrected, empties)):
            return None
        on_target = self._places(self.target.face)
        on_source = self._places(self.source.face) if self.source.face else {}
        on_source = on_source or self._usual_places()
        return {n: (on_source[n], at) for n, at in on_target.items() if n in on_source} or None

    def match_steps(self) -> Steps[Correspondence]:
        rig, mesh, pairs = self.source.rig, self.target.mesh, self.pairs()
        return find_correspondence_steps(rig, mesh, self._match(pairs), pairs)

    def transfer_steps(self) -> Steps[Transfer]:
        """Return what moves performances and markers, changing nothing."""
        found = yield from portion(self.match_steps(), 0.0, 0.8)
        yield Progress(0.8, "Finding lids, lips and loose parts")
        return Transfer(self.source.rig, self.target.mesh, found, self.method, self.settings)

    def rig_steps(
        self, overwrite: bool = False, animation: bool = False, binding: bool = False
    ) -> Steps[tuple[TransferResult, int, list[str]]]:
        """Give the target the shapes. Return the result, how many keys were written, warnings."""
        source, target, face = self.source, self.target, self.target.face
        spared = spared_keys(target, as_keys(source.rig), overwrite)
        fixes, warnings = load_fixes(target), list(source.warnings)
        pairs = self.pairs()
        result = yield from transfer_rig_steps(
            source.rig, target.mesh, self.method, self.settings, pairs, self._match(pairs)
        )
        rig = as_keys(result.rig)
        target.close_seams(rig.deltas)
        names = [name for name in rig.shape_names if name not in spared]
        played = bound = places = None
        if animation and source.face:
            if face.data.shape_keys:
                check_animatable(key_of(face), face.name)
            if (played := motion.source_curves(source.face, rig.control_names)) is None:
                warnings.append(f"'{source.rig.name}' has no animation to bring along.")
        if binding and source.face:
            if (bound := storage.load_binding(source.face)) is None:
                warnings.append(f"'{source.rig.name}' has no marker binding to bring along.")
            else:
                places = motion.binding_places(result.transfer, bound)
        yield Progress(1.0, "Writing shape keys")

        with whole_pose_kept(target.parts):
            lift_fixes(target)
            write_keys(target, rig, names, overwrite)
            note_source(face, source.parts)
            if fixes:
                apply_fixes(target, fixes)
        if played:
            curves, start = played
            title = f"{face.name} Transfer"
            write_curves(face, curves, name=title, start_frame=start, key_tolerance=_KEY_TOLERANCE)
        if source.face and bound and places is not None:
            moved = motion.moved_binding(face, result.transfer, bound, places)
            storage.store_binding(face, moved, storage.binding_origin(source.face))
        self.settle()
        if checker_modifiers(face):
            self.paint(result.correspondence)
        return result, len(names), [*warnings, *result.warnings, *self._notes(spared)]

    def performance(
        self, transfer: Transfer, sequence: MeshSequence, head_count: int | None
    ) -> Iterator[Floats]:
        """Return blocks of the target's offsets (N, V, 3), with its sculpted fixes."""
        blocks = transfer.stream(sequence_motion(self.source.rig, sequence, head_count))
        if fixes := load_fixes(self.target):
            return map(FrameFixer(unfixed_rig(self.target), fixes), blocks)
        return blocks

    def prefill_steps(self) -> Steps[list[str]]:
        """Place every landmark that the user has not corrected. Return warnings."""
        rig, face, usual = self.source.rig, self.target.face, self._usual_places()
        try:
            found = yield from self.match_steps()
            matched = matched_landmarks(rig, self.target.mesh, found)
            places, warnings = _to_local(face, matched), list(found.warnings)
        except FacewrightError as error:  # this is when landmarks are needed most
            points = np.reshape([*usual.values()], (-1, 3))
            rough = landmarks.rough_places(points, rig.neutral.positions, face)
            places = dict(zip(usual, rough, strict=True))
            warnings = [f"The landmarks are only roughly placed. {error}"]
        self.settle()
        for head in self._heads():
            own = places if head == face else _to_local(head, usual)
            kept = {name for name, each in landmarks_of(head).items() if is_corrected(each)}
            landmarks.write_landmarks(head, {n: own[n] for n in own if n not in kept}, False)
        return warnings

    def settle(self) -> int:
        return sum(landmarks.settle_landmarks(head, self.symmetric) for head in self._heads())

    def paint(self, found: Correspondence) -> None:
        rig = self.source.rig
        frame, positions = head_frame(rig), rig.neutral.positions
        show_checker(self.source.parts, checker_uvs(positions, *frame))
        show_checker(self.target.parts, checker_uvs(found.points.sample(positions), *frame))

    def _match(self, pairs: LandmarkPairs | None) -> MatchMethod:
        """Only a match by shape heeds landmarks, and objects may come in another order."""
        source, mesh = self.source.rig.neutral, self.target.mesh
        if self.match != "auto":
            return self.match
        if pairs:
            return "shape"
        if len(self.target.parts) > 1 and (found := match_by_order(source, mesh)):
            moved = found.to_target.apply(source.positions)
            spans = [span for _, span, _ in self.target.spans()][1:]
            if not all(_is_same_part(moved[span], mesh.positions[span]) for span in spans):
                return "uv" if match_by_uvs(source, mesh) else "shape"
        return "auto"

    def _heads(self) -> list[Object]:
        return [*self.source.parts[:1], self.target.face]

    def _places(self, head: Object) -> dict[str, Floats]:
        to_rig = placements(head, [head])[0]
        places = landmarks.read_landmarks(head, self.symmetric)
        return {name: transformed(to_rig, place) for name, place in places.items()}

    def _usual_places(self) -> dict[str, Floats]:
        positions = self.source.rig.neutral.positions
        return {name: positions[at] for name, at in source_landmarks(self.source.rig).items()}

    def _notes(self, spared: set[str]) -> Iterator[str]:
        if spared:
            names = ", ".join(f"'{name}'" for name in sorted(spared)[:_LISTED])
            more = f" and {len(spared) - _LISTED} more" if len(spared) > _LISTED else ""
            yield (
                f"Left out {names}{more}, to keep your own shape keys on "
                f"'{self.target.face.name}'. Allow overwriting to replace those."
            )
        if self.target.face in self.target.mirrored:
            yield (
                f"'{self.target.face.name}' has a Mirror modifier, so one side's shapes play on "
                "both. Apply it first for separate left and right shapes."
            )


def _is_same_part(theirs: Floats, own: Floats) -> bool:
    """Whether vertex for vertex they have much the same form and place."""
    radius = np.linalg.norm(own.std(axis=0))
    miss = np.linalg.norm((fit_similarity(theirs, own).apply(theirs) - own).std(axis=0))
    return bool(miss < 0.3 * radius and np.linalg.norm((theirs - own).mean(axis=0)) < 2 * radius)


def _to_local(head: Object, places: Mapping[str, Floats]) -> dict[str, Floats]:
    to_local = np.linalg.inv(placements(head, [head])[0])
    return {name: transformed(to_local, np.asarray(at, float)) for name, at in places.items()}
