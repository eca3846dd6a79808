"""The Batch panel's actions: list takes, run them in another process, and load a result."""

from itertools import count
from pathlib import Path

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import Context, OperatorFileListElement

from ..core.errors import FacewrightError
from ..facial_addon import batch_session
from ..facial_addon.batch_properties import (
    FACEWRIGHT_PG_batch,
    FACEWRIGHT_PG_batch_take,
    absolute,
    batch_options,
    chosen_take,
    output_folder,
)
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.linked import is_linked, override_face
from ..facial_addon.scene.results import apply_curves
from ..facial_addon.scene.rig_reader import read_rough_rig
from ..facial_addon.solve_setup import read_key_options
from ..formats.curves_csv import read_curves
from .base import FacewrightOperator, FolderOperator, need_face


def _need_takes(context: Context) -> None:
    if not batch_options(context).takes:
        raise FacewrightError("The batch has no takes. Add some first.")


def _need_output(context: Context) -> Path:
    if out := output_folder(context):
        return out
    raise FacewrightError("Choose an output folder, or save this file to use one beside it.")


def _need_no_run(context: Context) -> None:
    if batch_session.active_run():
        raise FacewrightError("A batch is running. Wait for it, or cancel it.")


def _need_run(context: Context) -> batch_session.Run:
    if run := batch_session.active_run():
        return run
    raise FacewrightError("No batch is running.")


def _need_report(context: Context) -> Path:
    if (page := _need_output(context) / batch_session.PAGE).is_file():
        return page
    raise FacewrightError("The output folder has no report yet. Run the batch first.")


class FACEWRIGHT_OT_add_batch_takes(FolderOperator):
    """Add marker takes or captured curves. With no file selected, add all those in the folder"""

    bl_idname = "facewright.add_batch_takes"
    bl_label = "Add Takes"

    files: CollectionProperty(type=OperatorFileListElement, options={"SKIP_SAVE", "HIDDEN"})
    filter_glob: StringProperty(default="*.c3d;*.trc;*.csv;*.tsv;*.txt;*.json", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        takes = batch_options(context).takes
        listed, names = {absolute(take.path) for take in takes}, {t.name.casefold() for t in takes}
        new = [path for path in self._chosen(context) if path.resolve() not in listed]
        for path in new:
            name = _unused_name(path, names)
            names.add(name.casefold())
            take = takes.add()
            take.name, take.path = name, str(path)
        return f"Takes added: {len(new):,}, of {len(takes):,} in the batch"

    def _chosen(self, context: Context) -> list[Path]:
        from ..pipeline.batch.recipe_sources import find_sources, source_kind

        if not self.directory or not (folder := absolute(self.directory)).is_dir():
            raise FacewrightError(f"There is no folder '{self.directory}'. Choose one with takes.")
        if named := [folder / each.name for each in self.files if each.name]:
            for path in named:
                if not path.exists():
                    raise FacewrightError(f"There is no file '{path}'. Check the path.")
                source_kind(path)
            return named
        found = []
        for each in find_sources(str(folder), folder, {}, output_folder(context) or folder / "-"):
            try:
                if source_kind(each.path) in ("markers", "curves"):
                    found.append(each.path)
            except FacewrightError:  # notes and the like lie among takes
                continue
        if not found:
            raise FacewrightError(f"'{folder}' has no marker takes or captured curves.")
        return found


def _unused_name(path: Path, taken: set[str]) -> str:
    longer = f"{path.parent.name}_{path.stem}"
    for name in (path.stem, longer):
        if name.casefold() not in taken:
            return name
    return next(f"{longer}_{n}" for n in count(2) if f"{longer}_{n}".casefold() not in taken)


class FACEWRIGHT_OT_remove_batch_takes(FacewrightOperator):
    """Take the selected take, or all of them, off the list. No file is deleted"""

    bl_idname = "facewright.remove_batch_takes"
    bl_label = "Remove Takes"
    needs = (_need_takes,)

    all: BoolProperty(name="All", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        options = batch_options(context)
        if self.all:
            options.takes.clear()
        elif chosen_take(context):
            options.takes.remove(options.index)
        options.index = max(min(options.index, len(options.takes) - 1), 0)
        return f"Takes in the batch: {len(options.takes):,}"


class FACEWRIGHT_OT_run_batch(FacewrightOperator):
    """Solve the listed takes onto this head in the background. Only what has changed runs again"""

    bl_idname = "facewright.run_batch"
    bl_label = "Run Batch"
    bl_options = set()
    needs = (_need_no_run, need_face, _need_takes, _need_output)

    wait: BoolProperty(
        name="Wait",
        description="Return only when the run has ended, as a script may want",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.batch_recipe import write_panel_recipe

        options, out = batch_options(context), _need_output(context)
        recipe, warnings = write_panel_recipe(context, need_face(context), out)
        self.warn(warnings)
        where = [f"--workers={options.workers}"] if options.workers else []
        if address := options.scheduler.strip():
            where = [f"--scheduler={address}"]
        run = batch_session.start_run(recipe, out, where)
        if not self.wait:
            return f"The batch is running, into '{out}'"
        run.launch.wait()
        went_well, words = run.outcome()
        if not run.has_reported:
            raise FacewrightError(words)
        self.warn([] if went_well else [words])
        return words


class FACEWRIGHT_OT_cancel_batch(FacewrightOperator):
    """Stop the batch. Finished takes are kept"""

    bl_idname = "facewright.cancel_batch"
    bl_label = "Cancel Batch"
    bl_options = set()
    needs = (_need_run,)

    def run(self, context: Context) -> str:
        run = _need_run(context)
        run.launch.cancel()
        return run.outcome()[1]


class FACEWRIGHT_OT_open_batch_report(FacewrightOperator):
    """Show the last run's report in the browser, with the worst takes first"""

    bl_idname = "facewright.open_batch_report"
    bl_label = "Open Report"
    bl_options = set()
    needs = (_need_report,)

    def run(self, context: Context) -> str:
        import webbrowser

        page = _need_report(context)
        if not webbrowser.open(page.as_uri()):
            raise FacewrightError(f"No browser was found. Open '{page}' yourself.")
        return f"Opened '{page}'"


class FACEWRIGHT_OT_load_batch_take(FacewrightOperator):
    """Key the selected take's solved curves and head motion on the head, as a new action"""

    bl_idname = "facewright.load_batch_take"
    bl_label = "Load Take"
    needs = (need_face, _need_output)

    take: StringProperty(
        name="Take", description="Its name; by default the selected one", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> str:
        from ..pipeline.batch.cache_store import Store
        from ..pipeline.batch.products import load_product

        face, out, chosen = need_face(context), _need_output(context), chosen_take(context)
        if not (name := self.take or (chosen.name if chosen else "")):
            raise FacewrightError("No take is selected. Choose one in the list.")
        if not (path := out / f"{name}.csv").is_file():
            raise FacewrightError(f"'{name}' is not finished. Run the batch, or wait for it.")
        curves, head, store = None, None, Store.of(out)
        # The cache has what a CSV lacks: the head's motion and the timecode.
        if (key := store.latest(name).get("solve")) and store.find(key):
            product = load_product(store.folder(key))
            curves, head = product.curves, product.head
        curves = curves or read_curves(path)
        rig = read_rough_rig(face)
        if absent := [each for each in curves.names if each not in rig.control_names]:
            raise FacewrightError(
                f"'{name}' was solved onto another rig: '{face.name}' has no control "
                f"'{absent[0]}'. Run the batch again."
            )
        if is_linked(face):
            face = override_face(face)
        keying = read_key_options(context, rig)
        self.warn(apply_curves(scene_in(context), face, curves, head, name, keying))
        if (state := batch_session.take_states(out).get(name)) and state.status == "failed":
            self.warn([f"'{name}' failed in the last run, so this is an earlier result."])
        return f"Loaded '{name}': {len(curves.times):,} samples"


CLASSES = (
    FACEWRIGHT_PG_batch_take,
    FACEWRIGHT_PG_batch,
    FACEWRIGHT_OT_add_batch_takes,
    FACEWRIGHT_OT_remove_batch_takes,
    FACEWRIGHT_OT_run_batch,
    FACEWRIGHT_OT_cancel_batch,
    FACEWRIGHT_OT_open_batch_report,
    FACEWRIGHT_OT_load_batch_take,
)
POINTERS = ((bpy.types.Scene, "facewright_batch", FACEWRIGHT_PG_batch),)
