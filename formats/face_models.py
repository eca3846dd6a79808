"""MediaPipe's pretrained face detector, face mesh and iris models, loaded into OpenCV."""

import os
from pathlib import Path

import cv2
import numpy as np

from ..core.errors import FacewrightError
from ..core.vision.face_networks import FaceModels, Network

BUNDLED = Path(__file__).parent / "pretrained"
FOLDER_VARIABLE = "FACEWRIGHT_FACE_MODELS"
# Each file, the side of its square input, and how many numbers each of its outputs has.
_MODELS = (
    ("face_detection_short_range.tflite", 128, (896, 896 * 16)),
    ("face_landmark.tflite", 192, (1, 468 * 3)),
    ("iris_landmark.tflite", 64, (5 * 3, 71 * 3)),
)


def model_files(folder: Path | str | None = None) -> tuple[Path, ...]:
    """Return the three files to load. Those that the user's folder lacks are the bundled ones."""
    folder = folder or os.environ.get(FOLDER_VARIABLE)
    names = [name for name, _, _ in _MODELS]
    own = {name: Path(folder, name) for name in names if folder and Path(folder, name).is_file()}
    if folder and not own:
        raise FacewrightError(
            f"There are no face models in '{folder}'. Choose a folder with any of "
            f"{', '.join(names)}."
        )
    files = tuple(own.get(name, BUNDLED / name) for name in names)
    for path in files:
        if not path.is_file():
            raise FacewrightError(
                f"The face model {path.name} is missing. Install Facewright from its zip or with "
                "pip, or in a checkout run: python3 tools/face_model_files.py"
            )
    return files


def load_face_models(folder: Path | str | None = None) -> FaceModels:
    """Load the models from the folder, or FACEWRIGHT_FACE_MODELS, or else the bundled ones."""
    files = zip(model_files(folder), _MODELS, strict=True)
    return FaceModels(*(_load(path, side, outputs) for path, (_, side, outputs) in files))


def _load(path: Path, side: int, outputs: tuple[int, ...]) -> Network:
    # From bytes, since OpenCV cannot open every path that Python can.
    content = np.frombuffer(path.read_bytes(), np.uint8)
    try:
        if content[4:8].tobytes() == b"TFL3":
            network = Network(cv2.dnn.readNetFromTFLite(content), side, content)
            if tuple(map(len, network(np.zeros((side, side, 3), np.uint8)))) == outputs:
                return network
    except cv2.error:
        pass
    raise FacewrightError(
        f"'{path}' is not a model that OpenCV can run in place of MediaPipe's {path.name}. "
        "Replace it with one that has the same input and outputs."
    )
