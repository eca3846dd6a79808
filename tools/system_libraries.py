"""The Linux libraries that bpy needs but does not bring."""

import ctypes
import sys

from interpreters import DevError

DEBIAN_PACKAGES = {
    "libX11.so.6": "libx11-6",
    "libXext.so.6": "libxext6",
    "libXrender.so.1": "libxrender1",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libSM.so.6": "libsm6",
    "libICE.so.6": "libice6",
    "libGL.so.1": "libgl1",
    # Rendering without a screen.
    "libEGL.so.1": "libegl1 libegl-mesa0 libgl1-mesa-dri",
}


def check_libraries(packages: dict[str, str] = DEBIAN_PACKAGES) -> None:
    """Raise, naming the packages to install, unless every library loads."""
    if sys.platform != "linux":
        return
    missing = [library for library in packages if not _loads(library)]
    if missing:
        raise DevError(
            f"Blender needs system libraries that are missing: {', '.join(missing)}.\n"
            "On Debian or Ubuntu: apt-get install " + " ".join(packages[name] for name in missing)
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    # .ci/run installs this list, so the advice above is tested.
    print(*DEBIAN_PACKAGES.values())
