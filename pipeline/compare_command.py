"""`facewright compare`: two batch runs side by side."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby, islice

from ..core.errors import FacewrightError
from ..formats.output import check_destination
from .batch.compare import Json, compare_runs, reasons
from .batch.compare_page import comparison_page
from .batch.report import PAGE, PREVIOUS, read_report
from .paths import extension
from .report import Report
from .reports.page import write_page

_TAKES_LISTED, _REASONS_LISTED = 20, 3  # for each kind of change, and for each take


def run(arguments: Namespace) -> Report:
    out = arguments.out
    if out:
        if extension(out) not in (".html", ".htm"):
            raise FacewrightError(f"'{out.name}' is not a page. Give a name that ends in .html.")
        check_destination(out)
    before, after = arguments.before, arguments.after
    if after is None:
        before, after = read_report(before)["folder"] / PREVIOUS, before
        if not before.exists():
            raise FacewrightError(f"'{after}' has had only one run. Give another to compare with.")
    runs = read_report(before), read_report(after)
    if out and any(out.resolve() == (run["folder"] / PAGE).resolve() for run in runs):
        raise FacewrightError(f"'{out}' is a run's own report. Give the comparison another name.")
    try:
        comparison = compare_runs(*runs)
        page = comparison_page(comparison, *runs) if out else None
    except (LookupError, TypeError, AttributeError) as error:
        raise FacewrightError(
            f"The report of '{before}' or '{after}' is damaged ({error!r}). "
            "Run that batch again to write it."
        ) from error
    lines = list(_lines(comparison))
    if page:
        write_page(out, page)
        lines.append(f"Wrote {out}")
    return Report(lines, comparison)


def _lines(comparison: Json) -> Iterator[str]:
    counts = [f"{count} {change}" for change, count in comparison["totals"].items() if count]
    yield f"{comparison['before']} to {comparison['after']}: {', '.join(counts) or 'no takes'}"
    for change, takes in groupby(comparison["takes"], key=lambda take: take["change"]):
        if change == "same":
            continue
        yield f"\n{change.capitalize()}"
        for take in islice(takes, _TAKES_LISTED):
            yield f"  {take['name']}"
            found = [words for kind, words in reasons(take) if kind != "cause"][:_REASONS_LISTED]
            yield from (f"    {words}" for words in found + take["causes"][:_REASONS_LISTED])
        if (more := comparison["totals"][change] - _TAKES_LISTED) > 0:
            yield f"  and {more} more; --json and --out list them all"
