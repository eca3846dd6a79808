"""A recipe file as the plan of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .plan import COMMAND_LINE, Draft, draft_plan
from .recipe_levels import Library, Recipe, last_value, located


def plan_from_recipe(
    path: Path | str, out: Path | str | None = None, settings: Mapping[str, Any] | None = None
) -> Draft:
    """Plan a recipe. `out` and `settings`, which are as at its top, override what it says."""
    path, library = Path(path).resolve(), Library()
    chain = library.chain(path)
    shows = [recipe.show for recipe in chain]
    if out is not None:
        folder = located(Path.cwd(), str(out))
    elif naming := [show for show in shows if "out" in show.own]:
        folder = located(naming[-1].folder, naming[-1].own["out"])
    else:
        folder = path.with_name(f"{path.stem}_out")
    overrides = Recipe(settings, Path.cwd(), COMMAND_LINE) if settings else None
    name = last_value(shows, "name", path.stem)
    return draft_plan(chain, library, folder, overrides, name, (path,))
