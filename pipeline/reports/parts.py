"""What a page is made of. All text is plain text, and all numbers are finite or None."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Level = Literal["failed", "bad", "note", "good", "plain"]
Values = Sequence[float | None]
Span = tuple[float, float]


@dataclass(frozen=True)
class Figure:
    label: str
    text: str
    level: Level = "plain"


@dataclass(frozen=True)
class Remark:
    """A statement, and what to do about it."""

    heading: str
    text: str
    level: Level = "plain"
    advice: str = ""


@dataclass(frozen=True)
class Heading:
    title: str


@dataclass(frozen=True)
class LineChart:
    """Each line's values stand for even stretches of `span`, in seconds."""

    title: str
    span: Span
    lines: Mapping[str, Values]
    least_top: float = 0.0  # the axis reaches at least this, so that a calm line looks calm
    marks: Sequence[Span] = ()  # shaded


@dataclass(frozen=True)
class BarChart:
    title: str
    names: Sequence[str]
    bars: Mapping[str, Values]
    least_top: float = 0.0


@dataclass(frozen=True)
class HeatMap:
    """A row over time for each name, darkest at `top`. None is drawn as a hole."""

    title: str
    span: Span
    names: Sequence[str]
    rows: Sequence[Values]
    top: float


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]
    levels: Sequence[Level] = ()  # of each row
    folded: bool = False


@dataclass(frozen=True)
class Film:
    """JPEG frames, each with `panels` side by side. One frame is a still picture."""

    title: str
    frames: Sequence[bytes]
    captions: Sequence[str]
    panels: Sequence[str] = ()
    poster: int = 0  # the frame shown until it plays
    legend: Sequence[tuple[str, tuple[int, int, int]]] = ()  # words and their RGB color


Block = Heading | LineChart | BarChart | HeatMap | Table


@dataclass(frozen=True)
class Entry:
    """One row of the ranking, and what opens beneath it."""

    name: str
    status: str
    level: Level
    remarks: Sequence[Remark] = ()  # the first few are shown in the row
    labels: Sequence[str] = ()
    tags: Sequence[str] = ()  # to filter by, beside the status
    cells: Sequence[float | None] = ()  # under the page's columns
    blocks: Sequence[Block] = ()
    films: Sequence[Film] = ()
    thumbnail: bytes = b""  # JPEG


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    entries: Sequence[Entry]  # worst first
    noun: str = "Take"
    columns: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    remarks: Sequence[Remark] = ()
    blocks: Sequence[Block] = ()  # about all entries, shown on request
