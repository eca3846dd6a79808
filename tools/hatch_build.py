"""The build hook that puts the face models into the wheel and the sdist."""

import runpy
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FaceModelsHook(BuildHookInterface):
    _downloads: str | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        files = runpy.run_path(str(Path(self.root, "tools", "face_model_files.py")))
        folder = Path(self.root, files["FOLDER"])
        if version == "editable":
            files["provide_models"](folder)
            return
        if not files["holds_models"](folder):
            # Not into the source, which may be read-only.
            self._downloads = tempfile.mkdtemp()
            folder = Path(self._downloads)
            files["provide_models"](folder)
        for name in files["NAMES"]:
            build_data["force_include"][str(folder / name)] = f"{files['FOLDER']}/{name}"
        if self.target_name == "sdist":
            build_data["force_include"]["tools/face_model_files.py"] = "tools/face_model_files.py"
            build_data["force_include"]["tools/hatch_build.py"] = "tools/hatch_build.py"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self._downloads:
            shutil.rmtree(self._downloads)
