"""Where a C3D file's frames are and how many it has. Its header and parameters may disagree."""

from dataclasses import dataclass, replace
from itertools import product
from typing import BinaryIO

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .c3d_parameters import BLOCK, Parameters, Processor
from .raw_take import is_rate
from .reading import cut_off

MAGIC = 80
WORD_MAX = 0xFFFF
_MAX_PARAMETER_BYTES = 2048 * BLOCK


@dataclass(frozen=True)
class Layout:
    """Where the frames are and how they are stored."""

    processor: Processor
    start: int  # in bytes
    end: int  # of the file, or of the points if rotations follow them
    points: int
    analog_values: int  # in each frame, after its points
    scale: float  # negative for float storage

    @property
    def frame_bytes(self) -> int:
        return (4 * self.points + self.analog_values) * (4 if self.scale < 0 else 2)

    def holds(self, frames: int) -> bool:
        """Whether this many frames fill the space, but for the padding of the last block."""
        return 0 <= self.end - self.start - frames * self.frame_bytes <= BLOCK

    def decode(self, data: memoryview) -> Floats:
        """Return whole frames as (F, points, 4): the unscaled position and the residual."""
        if self.scale < 0:
            values = self.processor.floats(data)
        else:
            values = np.frombuffer(data, f"{self.processor.order}i2")
        frames = values.reshape(len(data) // self.frame_bytes, -1)
        return frames[:, : 4 * self.points].reshape(-1, self.points, 4)


def read_front(file: BinaryIO, source: str) -> tuple[bytes, Parameters, Layout]:
    """Return the header block, the parameters, and the layout of the frames."""
    front = file.read(_MAX_PARAMETER_BYTES)
    origin = len(front) - len(front.lstrip(b"\0") or front)  # some files start with zeros
    header = front[origin : origin + BLOCK]
    del front
    if len(header) > 1 and (header[1] != MAGIC or header[0] == 0):
        raise FacewrightError(
            f"'{source}' is not a C3D file: it lacks the C3D header. Export the take again."
        )
    section_start = (header[0] - 1) * BLOCK
    file.seek(origin + section_start)
    section = file.read(_MAX_PARAMETER_BYTES)
    if len(header) < BLOCK or len(section) < 4:
        raise cut_off(source, "it ends inside its header")
    if section[3] not in tuple(Processor):
        raise FacewrightError(
            f"'{source}' is damaged: its processor type is {section[3]}, not Intel, DEC or MIPS. "
            "Export it again."
        )
    processor = Processor(section[3])
    words = processor.words(header).tolist()
    # The section's own block count is often wrong, so it is taken to run up to the data.
    data_start = (words[8] - 1) * BLOCK
    if data_start > section_start:
        section = section[: data_start - section_start]
    parameters = Parameters(section, processor)
    if data_start <= 0:
        data_start = (int(parameters.number("POINT:DATA_START")) - 1) * BLOCK
    scale = float(processor.floats(header[12:16])[0])
    if scale == 0 or not np.isfinite(scale):
        scale = parameters.number("POINT:SCALE")
    if words[1] and (data_start <= 0 or scale == 0):
        raise FacewrightError(
            f"'{source}' is damaged: it does not say where or how its points are stored. "
            "Export it again."
        )
    end = file.seek(0, 2)
    rotations = (parameters.long_number("ROTATION:DATA_START") - 1) * BLOCK
    if parameters.number("ROTATION:USED") and rotations > data_start:
        end = min(end, origin + rotations)
    layout = Layout(processor, origin + data_start, end, words[1], words[2], scale)
    return header, parameters, _reconciled(layout, parameters, origin, words[4] - words[3] + 1)


def _reconciled(layout: Layout, parameters: Parameters, origin: int, frames: int) -> Layout:
    """Return the header's layout, unless only the parameters' values explain the file's size."""
    if frames < 1 or layout.start <= origin or not layout.scale or layout.holds(frames):
        return layout
    ratio = parameters.number("ANALOG:RATE") / (parameters.number("POINT:RATE") or np.inf)
    stated_start = origin + (int(parameters.number("POINT:DATA_START")) - 1) * BLOCK
    stated_scale = parameters.number("POINT:SCALE")
    stated_analog = int(parameters.number("ANALOG:USED")) * round(ratio)
    for start, scale, points, analog in product(
        (layout.start, stated_start if stated_start > origin else layout.start),
        (layout.scale, stated_scale or layout.scale),
        (layout.points, max(int(parameters.number("POINT:USED")), 0) or layout.points),
        (layout.analog_values, max(stated_analog, 0) or layout.analog_values),
    ):
        other = replace(layout, start=start, scale=scale, points=points, analog_values=analog)
        if other.holds(frames):
            return other
    return layout


def frame_count(
    file: BinaryIO, source: str, header: bytes, parameters: Parameters, layout: Layout
) -> int:
    """Return the number of frames, all of which are in the file."""
    held = max(layout.end - layout.start, 0) // layout.frame_bytes
    first, last = layout.processor.words(header[6:10]).tolist()
    promised: int = (last - first + 1) % (WORD_MAX + 1)
    # Past 65,535 the header's word saturates or wraps. Below that, these parameters can be
    # left over from before the take was cropped, so they must agree with the header.
    end = parameters.long_number("TRIAL:ACTUAL_END_FIELD")
    longer = [
        frames
        for frames in (
            end - parameters.long_number("TRIAL:ACTUAL_START_FIELD") + 1 if end > WORD_MAX else 0,
            int(parameters.number("POINT:LONG_FRAMES")),
            int(parameters.number("POINT:FRAMES")),
        )
        if frames > promised and (last == WORD_MAX or frames % (WORD_MAX + 1) == promised)
    ]
    if longer and (longer[0] != WORD_MAX or held <= WORD_MAX):
        promised = longer[0]
    elif held > promised and (last == WORD_MAX or last < first or held - promised > WORD_MAX):
        promised = _without_padding(file, layout, held)
    elif not layout.holds(promised) or _without_padding(file, layout, held) < promised:
        stated = int(parameters.number("POINT:FRAMES"))
        # The header's range can be left unset, or run from 0 to N for N frames.
        if stated >= max(promised - 1, 1) and layout.holds(stated):
            promised = stated
    if promised > held:
        raise cut_off(source, f"its header promises {promised:,} frames, but it holds {held:,}")
    if promised == 0:
        raise FacewrightError(f"'{source}' has no frames. Export it again with a frame range.")
    return promised


def _without_padding(file: BinaryIO, layout: Layout, held: int) -> int:
    """Return the frame count less the zeros that fill the last block."""
    doubtful = min(held, BLOCK // layout.frame_bytes)  # ezc3d can add a whole block
    file.seek(layout.start + (held - doubtful) * layout.frame_bytes)
    tail = file.read(doubtful * layout.frame_bytes)
    return held - (len(tail) - len(tail.rstrip(b"\0"))) // layout.frame_bytes


def point_rate(source: str, header: bytes, parameters: Parameters, processor: Processor) -> float:
    for rate in (parameters.number("POINT:RATE"), processor.floats(header[20:24])[0]):
        if is_rate(rate):
            return float(str(np.float32(rate)))  # 59.94, not 59.939998626708984
    raise FacewrightError(f"'{source}' has no frame rate. Export it again.")
