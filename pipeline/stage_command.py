"""`facewright stage`: hand the request to its task."""

import importlib
from argparse import Namespace

from .grammar.stage import module_name
from .report import Report


def run(arguments: Namespace) -> Report:
    task = importlib.import_module(f".{module_name(arguments.task)}", __package__)
    report: Report = task.run(arguments)
    return report
