"""The variables of the drivers that we make."""

from typing import Any


def add_variable(driver: Any, name: str, source: Any, path: str) -> None:
    """Give the driver a variable that reads a data path of a data block."""
    variable = driver.variables.new()
    variable.name, target = name, variable.targets[0]
    if source.id_type != "OBJECT":  # the default, and each change visits all the owner's drivers
        target.id_type = source.id_type
    target.id, target.data_path = source, path
