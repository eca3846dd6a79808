"""The ranges of takes in which several tags hold at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..errors import FacewrightError
from ..rig.name_matching import listed
from .clips import Clip, parse_tags


def find_tagged(clips: Iterable[Clip], query: str) -> list[Clip]:
    """Answer a query like `smile, speech, -blink`, with people's clips before automatic ones.

    A term is a whole tag or any part of a note. The first term's clips are narrowed to where
    each other term holds too, and are dropped if one with a minus holds anywhere in them.
    """
    terms = parse_tags(query)
    wanted = [term for term in terms if not term.startswith("-")]
    unwanted = [term[1:].strip() for term in terms if term.startswith("-") and term[1:]]
    if not wanted:
        raise FacewrightError("There is no tag to search for. Give one, such as 'smile'.")
    by_take = defaultdict(list)
    for clip in clips:
        by_take[clip.source].append(clip)
    found = []
    for marked in by_take.values():
        hits = _having(marked, wanted[0])
        for term in wanted[1:]:
            others = _having(marked, term)
            hits = [part for hit in hits for part in _narrowed(hit, term, others)]
        spoilers = [clip for term in unwanted for clip in _having(marked, term)]
        found += [hit for hit in hits if not any(_overlap(hit, other) for other in spoilers)]
    return sorted(dict.fromkeys(found), key=lambda clip: (clip.automatic, clip.source, clip.start))


def tag_counts(clips: Iterable[Clip]) -> str:
    """Return text like `12 blink, 3 smile`, for a message."""
    counts = Counter(tag for clip in clips for tag in clip.tags)
    return listed([f"{count:,} {tag}" for tag, count in counts.most_common()]) or "no tags"


def _having(clips: Sequence[Clip], term: str) -> list[Clip]:
    return [clip for clip in clips if term in clip.tags or term in clip.note.lower()]


def _overlap(one: Clip, other: Clip) -> bool:
    return other.start <= one.end and one.start <= other.end


def _narrowed(clip: Clip, term: str, others: Sequence[Clip]) -> Iterator[Clip]:
    if _having([clip], term):
        yield clip
        return
    for other in (other for other in others if _overlap(clip, other)):
        start, end = max(clip.start, other.start), min(clip.end, other.end)
        part = Clip.between(clip.source, start, end, clip.rate)
        yield replace(clip, first=part.first, last=part.last, tags=(*clip.tags, term))
