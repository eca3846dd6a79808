"""Names that stay text when a table is opened in a spreadsheet."""

import re

# Leading apostrophes count too, so that every name reads back exactly.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def as_text(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
