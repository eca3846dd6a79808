"""Finding the set, its witness cameras and its props in a scene."""

from bpy.types import Object, Scene

from .footage_record import LENS
from .record import stored_record

SET, PROP = "stage_set", "prop"  # in the scene's record, and in a prop's


def stage_set(scene: Scene) -> Object | None:
    """Return the empty whose own coordinates are the set's meters."""
    found: Object | None = stored_record(scene, create=False).get(SET)
    return found if found and scene.objects.get(found.name) == found else None


def witness_objects(scene: Scene) -> list[Object]:
    found = _children(scene, LENS)
    return sorted(found, key=lambda each: stored_record(each)[LENS]["order"])


def prop_object(scene: Scene, name: str) -> Object | None:
    """Return the object that was keyed under this name, whatever it is called now."""
    found = (each for each in _children(scene, PROP) if stored_record(each)[PROP] == name)
    return next(found, None)


def _children(scene: Scene, key: str) -> list[Object]:
    children = home.children if (home := stage_set(scene)) else ()
    return [each for each in children if key in stored_record(each, create=False)]
