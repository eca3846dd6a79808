"""Facewright: facial rigging and solving for Blender.

Importing the package loads neither bpy nor SciPy, so it also serves as a plain library.
"""

__version__ = "0.2.0"


def register() -> None:
    """Add Facewright's operators, panels and command to Blender."""
    from .facial_addon import registration

    registration.register()


def unregister() -> None:
    """Remove everything that `register` added."""
    from .facial_addon import registration

    registration.unregister()
