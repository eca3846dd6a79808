"""A run as an Open Job Description template, for render farms.

Nothing that a user wrote enters a command or a format string: tasks name takes by number, in a
plan that lies beside the template.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

from ...formats.output_set import whole_files
from .tasks import Plan

_FEWEST_TASKS, _MOST_TAKES_A_TASK = 100, 25  # a farm takes longer to start a task than we to solve
_LONGEST_TITLE = 100


def plan_beside(template: Path) -> Path:
    return template.with_suffix(".plan.json")


def write_job_template(plan: Plan, path: Path, pictures: int = 10) -> None:
    """Write the template as JSON, which is YAML too, and the plan beside it."""
    with whole_files(path) as staged:
        plan_beside(staged).write_text(json.dumps(plan.to_json()))
        text = json.dumps(
            _template(plan, plan_beside(path).name, pictures), indent=2, ensure_ascii=False
        )
        staged.write_text(f"{text}\n", encoding="utf-8", errors="replace")


def _template(plan: Plan, plan_file: str, pictures: int) -> dict[str, Any]:
    program, *opening = _facewright()

    def step(name: str, description: str, after: str, *options: str) -> dict[str, Any]:
        args = [*opening, "job", name.lower(), "{{Param.Plan}}", *options]
        return {
            "name": name,
            "description": description,
            **({"dependencies": [{"dependsOn": after}]} if after else {}),
            "script": {"actions": {"onRun": {"command": "{{Param.Program}}", "args": args}}},
        }

    count = _takes_a_task(plan)
    chosen = ("--first", "{{Task.Param.FirstTake}}", "--count", str(count))
    takes = step("Takes", "Run every stage of some takes", "Prepare", *chosen)
    numbers = {"name": "FirstTake", "type": "INT", "range": f"1-{len(plan.takes)}:{count}"}
    takes["parameterSpace"] = {"taskParameterDefinitions": [numbers]}
    title = re.sub(r"[^\w .,()-]+", "_", plan.name or plan.out.name)[:_LONGEST_TITLE]
    return {
        "specificationVersion": "jobtemplate-2023-09",
        "name": f"Facewright {title}",
        "parameterDefinitions": [
            {
                "name": "Program",
                "type": "STRING",
                "description": "The Python or Blender that has Facewright on the farm's machines",
                "default": program,
            },
            {
                "name": "Plan",
                "type": "PATH",
                "objectType": "FILE",
                "dataFlow": "IN",
                "description": "The takes and their settings",
                "default": plan_file,
            },
            {
                "name": "Pictures",
                "type": "INT",
                "minValue": 0,
                "description": "How many of the worst takes the report shows the face of",
                "default": pictures,
            },
        ],
        "steps": [
            step("Prepare", "Open and transfer the rigs, once for all takes", ""),
            takes,
            step("Report", "Write the report", "Takes", "--pictures", "{{Param.Pictures}}"),
        ],
    }


def _facewright() -> tuple[str, ...]:
    """Return the start of the command that runs Facewright as it is running now."""
    bpy = sys.modules.get("bpy")
    if bpy and bpy.app.binary_path:
        return bpy.app.binary_path, "-c", "facewright"
    return sys.executable, "-m", "facewright"


def _takes_a_task(plan: Plan) -> int:
    if any(task.stage == "track" for take in plan.takes for task in take.tasks):
        return 1
    return max(min(len(plan.takes) // _FEWEST_TASKS, _MOST_TAKES_A_TASK), 1)
