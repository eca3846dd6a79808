"""Moving a rig, a performance or marker motion from one head to another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.mesh import Mesh
from ..geometry.surface_points import SurfacePoints
from ..geometry.vectors import length
from ..progress import Progress, Steps, finish, portion
from ..rig.face_rig import FaceRig
from .correspondence import Correspondence
from .deltas import DeltaMethod
from .edge_lengths import EdgeMethod
from .eyeballs import find_eyes
from .gradients import GradientMethod
from .heads import pair_heads
from .lids import Lids
from .lips import Lips
from .loose_parts import LooseParts
from .motion import marker_maps, marker_places
from .pairing import across, restrained
from .poses import defining_poses, separate
from .settings import DEFAULT_METHOD, METHODS, Method, TransferSettings
from .unmatched import Unmatched

_BLOCK = 400_000  # vertices times poses that are moved together; bounds the memory
_NOTHING = 1e-4  # millimeters; what rounding leaves of a corrective where it does nothing
_DEFAULTS = TransferSettings()


class Transfer:
    """Prepares and factors once; every shape or frame after that is a back-substitution."""

    def __init__(
        self,
        source: FaceRig,
        target: Mesh,
        correspondence: Correspondence,
        method: Method = DEFAULT_METHOD,
        settings: TransferSettings = _DEFAULTS,
    ) -> None:
        _check_method(method)
        self.source, self.target, self.correspondence = source, target, correspondence
        self._heads = heads = pair_heads(source, target, correspondence)
        self._unmatched = Unmatched(heads.pairing)
        self._method: DeltaMethod | GradientMethod | EdgeMethod
        if method == "deltas":
            self._method = DeltaMethod(heads.pairing)
        else:
            self._method = (EdgeMethod if method == "edges" else GradientMethod)(heads.pairing)
        self._block = max(_BLOCK // max(len(target.positions), len(source.neutral.positions)), 1)
        eyes = find_eyes(heads)
        lids = [Lids(heads, *eye, self._move_skin) for eye in eyes if settings.close_lids]
        lips = [Lips(heads, self._move_skin)] if settings.seal_lips else []
        self._contacts: list[Lids | Lips] = [*lids, *lips]
        self._loose = LooseParts(heads, eyes)
        self.warnings = tuple(each.warning for each in lids if each.warning)

    def shapes(self, deltas: Floats) -> Floats:
        """Return the target's deltas (N, Vt, 3) for whole poses of the source (N, Vs, 3)."""
        deltas = np.asarray(deltas)
        count = len(self.source.neutral.positions)
        if deltas.shape[1:] != (count, 3):
            raise FacewrightError(
                f"The poses do not fit '{self.source.name}'. Give deltas shaped (N, {count}, 3), "
                f"not {deltas.shape}."
            )
        result = np.empty((len(deltas), len(self.target.positions), 3), np.float32)
        heads, back = self._heads, self._heads.from_target.inverse()
        for start in range(0, len(deltas), self._block):
            block = deltas[start : start + self._block]
            if not np.isfinite(block).all():
                raise FacewrightError("A pose has vertices that are not numbers. Remove it.")
            moved = self._move(heads.from_source.turn(block.transpose(1, 0, 2).astype(float, "C")))
            result[start : start + self._block] = back.turn(moved)[heads.copies].transpose(1, 0, 2)
        return result

    def stream(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Move a performance of any length, a block (N, Vs, 3) of frames at a time."""
        return map(self.shapes, blocks)

    def rig(self) -> FaceRig:
        """Return the target with all the source's controls, rules and shapes."""
        return finish(self.rig_steps())

    def rig_steps(self) -> Steps[FaceRig]:
        """Do the work of `rig` in steps."""
        poses = csr_matrix(defining_poses(self.source), dtype=np.float32)
        count = poses.shape[0]
        deltas = np.empty((count, len(self.target.positions), 3), np.float32)
        for start in range(0, count, self._block):
            yield Progress(start / count, "Moving shapes")
            block = slice(start, start + self._block)
            deltas[block] = self.shapes(across(poses[block], self.source.deltas))
        separate(poses, deltas, _NOTHING / self._heads.from_target.scale)
        return replace(self.source, neutral=self.target, deltas=deltas, name="the new head")

    def markers(self, points: SurfacePoints, positions: Floats) -> tuple[SurfacePoints, Floats]:
        """Return the markers' places on the target, and their positions (F, M, 3) there.

        `positions` are in the source's space, without head motion. A gap (NaN) stays a gap.
        """
        positions = np.asarray(positions)
        if positions.shape[1:] != (len(points), 3):
            raise FacewrightError(
                f"The motion does not fit the {len(points)} markers. Give positions shaped "
                f"(F, {len(points)}, 3), not {positions.shape}."
            )
        places, poses = marker_places(self._heads, points), defining_poses(self.source)
        before = np.tensordot(poses, points.sample(self.source.deltas), axes=1)
        after = np.tensordot(poses, places.sample(self.rig().deltas), axes=1)
        maps = marker_maps(self._heads, before, after)
        motion = positions - points.sample(self.source.neutral.positions)
        return places, places.sample(self.target.positions) + np.einsum(
            "fmi,mij->fmj", motion, maps
        )

    def _move(self, source_deltas: Floats) -> Floats:
        moved = across(self._heads.sampling, source_deltas)
        on_skin = self._heads.target.on_skin
        sampled = self._unmatched.fill(moved[on_skin])
        skin, travel = self._move_skin(source_deltas, sampled)
        for contact in self._contacts:
            contact.correct(source_deltas, skin, travel)
        moved[on_skin] = skin
        self._loose.follow(source_deltas, moved, sampled)
        return moved

    def _move_skin(
        self, source_deltas: Floats, sampled: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return the method's answer (V, N, 3), and how far (V, N) the source moves each vertex."""
        if sampled is None:
            sampled = self._unmatched.fill(across(self._heads.pairing.sampling, source_deltas))
        change, travel = self._method.move(source_deltas, sampled) - sampled, length(sampled)
        return sampled + restrained(change, travel), travel


@dataclass(frozen=True, eq=False)
class TransferResult:
    rig: FaceRig
    correspondence: Correspondence
    warnings: tuple[str, ...]
    transfer: Transfer  # for performances and markers


def transfer_rig_steps(
    source: FaceRig,
    target: Mesh,
    method: Method = DEFAULT_METHOD,
    settings: TransferSettings = _DEFAULTS,
    landmarks: Mapping[str, tuple[Floats, Floats]] | None = None,
    match: Literal["auto", "order", "uv", "shape"] = "auto",
) -> Steps[TransferResult]:
    """Match a bare head to a rig, and give it the rig's shapes."""
    from .matching.workflow import find_correspondence_steps

    _check_method(method)
    found = yield from portion(find_correspondence_steps(source, target, match, landmarks), 0, 0.6)
    yield Progress(0.6, "Finding lids, lips and loose parts")
    transfer = Transfer(source, target, found, method, settings)
    rig = yield from portion(transfer.rig_steps(), 0.75, 1)
    return TransferResult(rig, found, found.warnings + transfer.warnings, transfer)


def _check_method(method: str) -> None:
    if method not in METHODS:
        raise FacewrightError(
            f"There is no transfer method '{method}'. Choose from: {', '.join(METHODS)}."
        )
