"""Tables and settings that reach no take, which are usually misspelled."""

from collections.abc import Iterator, Sequence, Set

from ...core.settings import did_you_mean
from ..paths import either
from .recipe_levels import Level, Recipe, settings_of
from .recipe_takes import Take
from .stages import STAGES
from .tasks import Problem

_MOST_HINTS = 20  # each compares a name with every take's


def unused_tables(
    takes: Sequence[Take], used: Set[tuple[Level, str]] | None, overrides: Recipe | None
) -> Iterator[Problem]:
    """`used` is None if some take has no graph, and so nobody knows what it would have used."""
    reached = {level for take in takes for level in (*take.levels, *take.own_levels)}
    names = {
        "take": {name for take in takes for name in (take.name, take.stem)},
        **{kind: {take.labels.get(kind, "") for take in takes} for kind in ("actor", "day")},
    }
    recipes = dict.fromkeys(recipe for take in takes for recipe in take.chain)
    hints = 0
    for recipe in (*recipes, *filter(None, [overrides])):
        for kind, name, level in recipe.show.walk():
            if kind in names and level not in reached:
                hints += 1
                hint = did_you_mean(name, names[kind] - {name}) if hints <= _MOST_HINTS else ""
                # A shared recipe rightly knows actors and days that this run does not have.
                if hint or kind == "take" or recipe is takes[0].chain[-1]:
                    yield Problem(None, f"{level.where} matches no take.", hint.strip(), False)
        if used is not None:
            yield from _idle(recipe.show, used)


def _idle(level: Level, used: Set[tuple[Level, str]]) -> Iterator[Problem]:
    if (level, "") not in used:
        return
    for key in level.settings:
        if (level, key) not in used:
            stages = [name for name in STAGES if key in settings_of(name)]
            message = f"In {level.where}, '{key}' has no effect on any take."
            remedy = f"It needs a {either(stages)} stage, and the kind of take that it is for."
            yield Problem(None, message, remedy, False)
    for kind, tables in level.tables.items():
        for name, table in tables.items():
            if kind == "stage" and (table, "") not in used:
                hint = "" if name in STAGES or "use" in table.own else did_you_mean(name, STAGES)
                remedy = hint.strip() or f'Add "{name}" to stages = […] to run it.'
                yield Problem(None, f"{table.where} is for no stage that runs.", remedy, bool(hint))
            yield from _idle(table, used)
