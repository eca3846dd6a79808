"""A library on disk: lists of clips, files of curves, and folders of both."""

import os
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.motion.clips import Clip, Library
from ..core.rig.curves import ControlCurves
from .captured import CAPTURE_EXTENSIONS, is_capture_file, read_capture
from .clip_list import ClipList, read_clip_list, write_clip_list
from .curves_csv import write_curves
from .output_set import whole_files

FOLDER_LIST = "clips.json"  # in a folder, it is read without being asked for
MAX_TAKES = 20_000
_CACHE, _CACHE_VERSION = ".facewright-library", 1
_WORTH_CACHING = 20_000_000  # bytes of text in a library


class TakeFiles(Mapping[str, ControlCurves]):
    """Reads a take when it is asked for, so that a long shoot is never in memory whole."""

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self.paths = dict(paths)
        self.stamps = tuple((name, path, *_stamp(path)) for name, path in self.paths.items())
        self._caches = sum(size for *_, size, _ in self.stamps) > _WORTH_CACHING
        self._last: dict[str, ControlCurves] = {}

    def __getitem__(self, name: str) -> ControlCurves:
        if name not in self._last:
            path = self.paths[name]
            self._last = {name: _cached(path) if self._caches else read_capture(path).curves}
        return self._last[name]

    def __contains__(self, name: object) -> bool:
        return name in self.paths

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)


@dataclass(frozen=True, eq=False)
class FileLibrary(Library):
    takes: TakeFiles


def open_library(*sources: Path | str) -> FileLibrary:
    """Gather lists of clips, files of curves and folders, such as a batch's output.

    A take is named after its file. One that is given outright replaces the one that a list names.
    """
    clips: list[Clip] = []
    listed: dict[str, Path] = {}
    given: dict[str, Path] = {}
    for source in map(Path, sources):
        if not source.exists():
            raise FacewrightError(f"There is no file or folder '{source}'. Check the path.")
        is_list = source.suffix.lower() == ".json" and not is_capture_file(source)
        if source.is_dir() or not is_list:
            for name, path in _takes_in(source).items():
                if not given.setdefault(name, path).samefile(path):
                    raise FacewrightError(
                        f"'{given[name]}' and '{path}' would both be the take '{name}'. "
                        "Rename one, or give the folder that holds both."
                    )
        list_file = source / FOLDER_LIST if source.is_dir() else source
        if list_file.is_file() and (is_list or source.is_dir()):
            found = read_clip_list(list_file)
            clips += found.clips
            beside = {c.source: list_file.parent / f"{c.source}.csv" for c in found.clips}
            for takes in (beside, found.takes):
                listed |= {name: path for name, path in takes.items() if os.path.isfile(path)}
    return FileLibrary(TakeFiles(listed | given), tuple(dict.fromkeys(clips)))


def export_clips(library: Library, clips: Iterable[Clip], folder: Path | str) -> list[Path]:
    """Write each clip as `<name>.csv`, all or none, and add their tags to the folder's list."""
    folder, named = Path(folder), clip_names(clips)
    if not named:
        raise FacewrightError("There are no clips to export. Mark or find some first.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FacewrightError(f"Cannot make the folder '{folder}': {error.strerror}.") from error
    list_file = folder / FOLDER_LIST
    before = read_clip_list(list_file) if list_file.exists() else ClipList()
    exported = [clip for clip in before.clips if clip.source not in named]
    with whole_files(list_file) as staged:
        for name, clip in sorted(named.items(), key=lambda pair: pair[1].source):
            curves = library.curves(clip)
            write_curves(staged.with_name(f"{name}.csv"), curves)
            exported.append(
                replace(
                    clip, source=name, first=1, last=clip.last - clip.first + 1, automatic=False
                )
            )
        # Written from where it will be, since its paths are relative.
        moved = {
            name: staged.parent / os.path.relpath(path, folder.resolve())
            for name, path in before.takes.items()
        }
        write_clip_list(staged, ClipList(tuple(exported), moved))
    return [folder / f"{name}.csv" for name in named]


def clip_names(clips: Iterable[Clip]) -> dict[str, Clip]:
    """Give each clip a name of its own, even on a disk that ignores case."""
    named: dict[str, Clip] = {}
    taken: set[str] = set()
    for clip in dict.fromkeys(clips):
        name, number = clip.name, 1
        while name.casefold() in taken:
            number += 1
            name = f"{clip.name}_{number}"
        named[name] = clip
        taken.add(name.casefold())
    return named


def _takes_in(source: Path) -> dict[str, Path]:
    """Files that share a name go by their paths within the folder."""
    if not source.is_dir():
        if not is_capture_file(source):
            read_capture(source)  # says what is wrong with it
        return {source.stem: source}
    files: list[Path] = []
    for folder, folders, names in os.walk(source):
        skipped = "failures" if ".facewright" in folders else ""  # a batch's
        folders[:] = sorted(each for each in folders if each[0] != "." and each != skipped)
        files += _takes_among(Path(folder), names)
        if len(files) > MAX_TAKES:
            raise FacewrightError(
                f"'{source}' has more than {MAX_TAKES:,} takes. Choose a folder within it."
            )
    uses = Counter(path.stem for path in files)
    return {
        path.stem if uses[path.stem] == 1 else path.relative_to(source).as_posix(): path
        for path in files
    }


def _takes_among(folder: Path, names: Collection[str]) -> list[Path]:
    """`a.head.csv` and `a.live_link.csv` are a batch's other forms of `a.csv`."""
    present = set(names)
    return [
        folder / name
        for name in sorted(names)
        if name.lower().endswith(CAPTURE_EXTENSIONS)
        and not name.startswith(".")
        and not name.endswith(".head.csv")
        and not (name.endswith(".live_link.csv") and name.replace(".live_link", "") in present)
        and is_capture_file(folder / name)
    ]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _cached(path: Path) -> ControlCurves:
    """Read a binary copy of the take if it is up to date, or else try to leave one."""
    copy, stamp = path.parent / _CACHE / f"{path.name}.npz", [_CACHE_VERSION, *_stamp(path)]
    with (
        suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
        copy.open("rb") as file,
        np.load(file, allow_pickle=False) as stored,
    ):
        if stored["stamp"].tolist() == stamp:
            names, timecode = tuple(stored["names"].tolist()), stored["timecode"].tolist()
            return ControlCurves(names, stored["times"], stored["values"], *timecode)
    curves = read_capture(path).curves
    with suppress(OSError):  # a read-only folder is only slower; a torn copy fails its checksum
        copy.parent.mkdir(exist_ok=True)
        np.savez(
            copy,
            stamp=stamp,
            names=curves.names,
            times=curves.times,
            values=curves.values,
            timecode=[] if curves.start_timecode is None else [curves.start_timecode],
        )
    return curves
