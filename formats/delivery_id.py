"""A delivery's ID, put into a finished file's own metadata and read from it again.

Files are changed in place, so embed before a file gets its final name.
"""

import json
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from .alembic_metadata import add_archive_metadata, read_archive_metadata
from .c3d_metadata import add_text_parameter, read_text_parameter
from .fbx_comment import add_to_comment, read_comment
from .reading import checked_file

ID_KEY = "facewright_id"
_LABELED = re.compile(rf"{ID_KEY}=([0-9a-f-]{{36}})")
_C3D_GROUP, _C3D_NAME = "FACEWRIGHT", "ID"
_GLB_JSON = 20  # where the JSON starts, after the file's header and its chunk's


def embed_id(path: Path, identifier: str) -> bool:
    """Put the ID into the file, and return whether its format has a place for it."""
    if (kind := path.suffix.lower()) not in _FORMATS:
        return False
    with _understood(path):
        _FORMATS[kind][0](path, identifier)
    return True


def read_id(path: Path | str) -> str | None:
    """Return the ID in a file other than a .blend, or None if it has none."""
    with checked_file(path, max_bytes=2**63) as path, _understood(path):
        kind = path.suffix.lower()
        return _FORMATS[kind][1](path) if kind in _FORMATS else None


@contextmanager
def _understood(path: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, OverflowError, ValueError, struct.error, zipfile.BadZipFile) as error:
        raise FacewrightError(
            f"'{path.name}' is not a whole {path.suffix} file ({error}). Write or copy it again."
        ) from None


def _label(identifier: str) -> str:
    return f"{ID_KEY}={identifier}"


def _labeled_in(text: str) -> str | None:
    return next(reversed(_LABELED.findall(text)), None)


def _gltf_parts(path: Path) -> tuple[dict[str, Any], memoryview | None]:
    """Return the document, and in a binary file what follows it."""
    content = path.read_bytes()
    if not content.startswith(b"glTF"):
        return json.loads(content), None
    end = _GLB_JSON + struct.unpack_from("<I", content, 12)[0]
    return json.loads(content[_GLB_JSON:end]), memoryview(content)[end:]


def _embed_gltf(path: Path, identifier: str) -> None:
    document, rest = _gltf_parts(path)
    document["asset"].setdefault("extras", {})[ID_KEY] = identifier
    text = json.dumps(document, separators=(",", ":")).encode()
    with path.open("wb") as file:
        if rest is None:
            file.write(text)
            return
        text += b" " * (-len(text) % 4)
        size = _GLB_JSON + len(text) + len(rest)
        file.write(struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON") + text)
        file.write(rest)


def _read_gltf(path: Path) -> str | None:
    found: str | None = _gltf_parts(path)[0]["asset"].get("extras", {}).get(ID_KEY)
    return found


def _usd_layer(path: Path) -> Any:
    try:
        from pxr import Sdf, Tf  # type: ignore[import-not-found]
    except ImportError:
        raise FacewrightError(
            f"The metadata of '{path.name}' needs USD's Python module: pip install usd-core"
        ) from None
    try:
        return Sdf.Layer.OpenAsAnonymous(str(path))
    except Tf.ErrorException:
        raise ValueError("USD cannot open it") from None


def _embed_usd(path: Path, identifier: str) -> None:
    layer = _usd_layer(path)
    layer.customLayerData = {**layer.customLayerData, ID_KEY: identifier}
    if not layer.Export(str(path)):
        raise FacewrightError(f"Cannot write '{path.name}'. Check that the disk has room.")


def _read_usd(path: Path) -> str | None:
    layer = _usd_layer(path)
    found: str | None = layer.customLayerData.get(ID_KEY)
    return found


def _embed_npz(path: Path, identifier: str) -> None:
    """Use the archive's comment, which leaves the arrays as every reader expects them."""
    if not zipfile.is_zipfile(path):
        raise ValueError("it is no NumPy archive")
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = _label(identifier).encode()


def _read_npz(path: Path) -> str | None:
    with zipfile.ZipFile(path) as archive:
        return _labeled_in(archive.comment.decode(errors="replace"))


_FORMATS: dict[str, tuple[Callable[[Path, str], None], Callable[[Path], str | None]]] = {
    **dict.fromkeys((".glb", ".gltf"), (_embed_gltf, _read_gltf)),
    **dict.fromkeys((".usd", ".usda", ".usdc"), (_embed_usd, _read_usd)),
    ".npz": (_embed_npz, _read_npz),
    ".fbx": (
        lambda path, identifier: add_to_comment(path, _label(identifier)),
        lambda path: _labeled_in(read_comment(path)),
    ),
    ".abc": (
        lambda path, identifier: add_archive_metadata(path, ID_KEY, identifier),
        lambda path: read_archive_metadata(path).get(ID_KEY),
    ),
    ".c3d": (
        lambda path, identifier: add_text_parameter(path, _C3D_GROUP, _C3D_NAME, identifier),
        lambda path: read_text_parameter(path, _C3D_GROUP, _C3D_NAME),
    ),
}
