"""What holds for the whole sidebar. tests/window/scenario.py draws it."""

import ast
import inspect
import re
from pathlib import Path

import bpy
import pytest

from facewright import panels
from facewright.facial_addon import drag_tool, registration
from facewright.panels.outline import PLACES

SOURCES = {path.name: path.read_text() for path in Path(panels.__file__).parent.glob("*.py")}
# For scripts. In the window, the same is done by the field or the operator named here.
SCRIPTS_ONLY = {
    "set_slider": "a slider",
    "set_marker_confidence": "Markers > Confidence",
    "add_pin": "click_pin",
    "fix_dot": "pick_dot",
}


def classes(kind):
    return [each for each in registration._CLASSES if issubclass(each, kind)]


def operators_by_name():
    return {each.bl_idname.partition(".")[2]: each for each in classes(bpy.types.Operator)}


def named_operators(source):
    """Return the names written whole, and those that an f-string makes of the source's words."""
    words = re.findall(r'"(\w+)"', source)
    patterns = re.findall(r'"facewright\.(\w*)\{\w+\}(\w*)"', source)
    made = {before + word + after for before, after in patterns for word in words}
    return set(re.findall(r'"facewright\.(\w+)"', source)), made


def test_the_outline_places_every_panel(operators):
    in_sidebar = [each for each in classes(bpy.types.Panel) if each.bl_region_type == "UI"]
    assert {each.__name__ for each in in_sidebar} == set(PLACES)
    assert bpy.types.FACEWRIGHT_PT_markers.bl_parent_id == "FACEWRIGHT_PT_solve"
    assert bpy.types.FACEWRIGHT_PT_solve.bl_order < bpy.types.FACEWRIGHT_PT_exports.bl_order


def test_every_operator_has_a_button_and_every_button_an_operator():
    menus = [draw for _, draw in registration._MENU_ENTRIES]
    sources = [*SOURCES.values(), *map(inspect.getsource, [*menus, drag_tool])]
    whole, made = (set().union(*each) for each in zip(*map(named_operators, sources), strict=True))
    assert whole - set(operators_by_name()) == set()
    assert set(operators_by_name()) - whole - made == set(SCRIPTS_ONLY)


def test_only_an_operators_poll_disables_a_button():
    """Blender shows a poll's message in the tooltip, and nothing for a disabled layout."""
    for name, source in SOURCES.items():
        stores = (each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.Attribute))
        assert not any(e.attr == "enabled" and isinstance(e.ctx, ast.Store) for e in stores), name


def test_a_disabled_button_says_why(operators):
    reasons = {}
    for name in operators_by_name():
        if not getattr(operators, name).poll() and name != "hover_face":  # which has no button
            with pytest.raises(RuntimeError) as refusal:
                getattr(operators, name)()
            reasons[name] = str(refusal.value).partition("poll() ")[2]
    assert "Add a head" in reasons["solve_take"]
    assert [name for name, why in reasons.items() if not re.fullmatch(r"[A-Z'].+\.", why)] == []


def unexplained(properties):
    """Return the labelled properties that have no tooltip, of their own or on each choice."""
    return [
        each.identifier
        for each in properties
        if each.is_runtime
        and not (each.is_hidden or each.description or each.name == each.identifier)
        and not (each.type == "ENUM" and all(item.description for item in each.enum_items))
        and each.identifier not in ("filepath", "directory")  # the file browser's own fields
    ]


def test_every_button_and_field_has_a_tooltip(operators):
    missing = {
        each.__name__: unexplained(each.bl_rna.properties)
        for each in classes(bpy.types.PropertyGroup)
    }
    for name, each in operators_by_name().items():
        described = getattr(operators, name).get_rna_type()
        assert each.__doc__, name
        if hasattr(each, "invoke") or "REGISTER" in each.bl_options:  # it may show its fields
            missing[name] = unexplained(described.properties)
    assert {name: fields for name, fields in missing.items() if fields} == {}
