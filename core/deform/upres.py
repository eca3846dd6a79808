"""Markers to a full mesh: training from a take, and playing another. Blender and the commands
share these workflows."""

from collections.abc import Iterator

from ..arrays import Floats
from ..markers.prior import MM
from ..markers.settings import CleanSettings
from ..markers.take import MarkerTake
from ..progress import Steps, portion
from ..solve.binding import LOW_CONFIDENCE, BindingGuide, MarkerBinding, Role
from ..solve.settings import BindSettings
from .layout import SAME_ACTOR_GAP, bind_layout_steps, skin_gap
from .model import Deformer, Model
from .scan_checks import listed
from .scan_set import ScanSet
from .settings import DeformerSettings
from .training import train_deformer_steps
from .upres_tracking import Tracked, track_steps


def train_from_take_steps(
    scans: ScanSet,
    take: MarkerTake,
    settings: DeformerSettings = DeformerSettings(),
    guide: BindingGuide = BindingGuide(),
    bind: BindSettings = BindSettings(),
) -> Steps[Model]:
    """Return the model that the take's markers drive through the stabilized scans."""
    binding = yield from portion(bind_layout_steps(scans, take, bind, guide), 0, 0.75)
    names = [name for name, used in zip(binding.names, binding.on_face, strict=True) if used]
    training = train_deformer_steps(scans, binding.points[binding.on_face], settings, names=names)
    return Model((yield from portion(training, 0.75, 1)), binding)


def layout_warnings(binding: MarkerBinding) -> tuple[str, ...]:
    """Return what the user should know about where the markers were put."""
    found = []
    if (gap := skin_gap(binding)) > SAME_ACTOR_GAP:
        found.append(
            f"The markers lie about {gap / MM:.1f} mm off the scans' skin, so "
            f"'{binding.neutral_take}' may be of another actor. Its motion is copied as it is."
        )
    if binding.fit_confidence < LOW_CONFIDENCE:
        found.append("The markers fit almost as well another way round. Give three landmarks.")
    if abs(binding.scale - 1) > 1e-3:
        found.append(f"The take was scaled by {binding.scale:.3f} to fit the scans.")
    roles = zip(binding.names, binding.roles, strict=True)
    if unused := [name for name, role in roles if role != Role.FACE]:
        found.append(f"These markers are not on the skin, or were left out: {listed(unused)}.")
    return tuple(found)


def track_markers_steps(
    model: Model,
    take: MarkerTake,
    settings: CleanSettings = CleanSettings(),
    frames: range | None = None,
    neutral_frame: int | None = None,
) -> Steps[Tracked]:
    """Return the take as the model's markers: matched, cleaned and stabilized to the skull.

    With `neutral_frame`, motion is counted from that frame, whatever the scans say.
    """
    return track_steps(model.deformer, model.binding, take, settings, frames, neutral_frame)


def mesh_blocks(
    deformer: Deformer,
    markers: Floats,
    signals: Floats | None = None,
    reach: float = 1.0,
    *,
    laplacian_only: bool = False,
) -> Iterator[Floats]:
    """Yield the mesh (n, V, 3) for stabilized markers (F, M, 3), a few frames at a time."""
    for block in deformer.blocks(len(markers)):
        if laplacian_only:
            yield deformer.interpolate(markers[block])
        else:
            yield deformer.deform(
                markers[block], None if signals is None else signals[block], reach
            )
