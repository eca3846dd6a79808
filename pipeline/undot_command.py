"""`facewright undot`: footage with its make-up dots painted out."""

import math
from argparse import Namespace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.vision.dot_removal import painted_look, remove_dots, spare_openings
from ..core.vision.face_landmarks import face_in, find_face
from ..formats.face_models import load_face_models
from ..formats.film import FILM_EXTENSIONS, film_writer
from ..formats.footage import Footage, open_footage
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report

_SAMPLES = 8  # frames in which to look for dots, since a slate may hide the first


def run(arguments: Namespace) -> Report:
    footage = open_footage(arguments.video, arguments.rate)
    finish_with_progress(undot_steps(footage, arguments.output))
    lines = [f"Removed the dots from {footage.frame_count} frames", f"Wrote {arguments.output}"]
    figures = {"frames": footage.frame_count, "outputs": [str(arguments.output)]}
    return Report(lines, figures | {"warnings": footage.warnings}, footage.warnings)


def undot_steps(footage: Footage, film: Path) -> Steps[None]:
    """Write the footage without its dots. The eyes and the inside of the mouth stay as they are."""
    check_output(film, "a film", FILM_EXTENSIONS, [footage.path])
    yield Progress(0.0, "Looking for dots")
    samples = footage.frames(gray=True, step=math.ceil(footage.frame_count / _SAMPLES))
    look = next(filter(None, (painted_look(frame.image) for frame in samples)), None)
    if look is None:
        raise FacewrightError(f"'{footage.name}' shows no painted dots. Use it as it is.")
    models, face = load_face_models(), None
    with film_writer(film, footage.rate) as add:
        for index, _, image in footage.frames():
            yield Progress(index / footage.frame_count, "Removing the dots")
            cleaned = remove_dots(image, look)
            face = (face and face_in(models, cleaned, face.crop)) or find_face(models, cleaned)
            add(spare_openings(cleaned, image, face) if face else cleaned)
