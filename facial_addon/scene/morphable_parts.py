"""Finding a morphable head, its sliders, and its picture's camera and landmarks."""

from bpy.types import Context, Object, ShapeKey

from .overlay_keys import identity_keys

MEAN_KEY = "Identity Mean"
PICTURE, LANDMARK = "facewright_picture", "facewright_landmark"


def model_head(context: Context) -> Object | None:
    """Return the active or a selected mesh with identity sliders, or else the scene's first."""
    objects = context.view_layer.objects
    active = objects.active
    near = [active, active and active.parent, active and active.parent and active.parent.parent]
    candidates = (each for each in (*near, *objects.selected, *objects) if each)
    return next((each for each in candidates if each.type == "MESH" and sliders(each)), None)


def sliders(head: Object) -> list[ShapeKey]:
    """Return the components' keys."""
    return [block for block in identity_keys(head) if block.name != MEAN_KEY]


def mean_slider(head: Object) -> ShapeKey | None:
    """Return the key that takes a head with a neutral of its own to the model's mean."""
    return next((block for block in identity_keys(head) if block.name == MEAN_KEY), None)


def picture_camera(head: Object) -> Object | None:
    return next((each for each in head.children if each.get(PICTURE) and each.users_scene), None)


def landmark_empties(camera: Object) -> list[Object]:
    return [each for each in camera.children if each.get(LANDMARK) and each.users_scene]
