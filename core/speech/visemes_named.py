"""A rig's own speech shapes, by their names."""

import re
from collections.abc import Sequence

from ..rig.names import is_viseme

# The speech shapes of Oculus, VRChat, VRM, MMD, Preston Blair and Character Creator, best first.
_OWN_NAMES = {
    "REST": "sil", "PP": "pp mbp bmp explosive", "FF": "ff fv dentallip", "TH": "th",
    "DD": "dd tldn etc", "KK": "kk kghng etc", "CH": "ch chj affricate", "SS": "ss sz etc",
    "NN": "nn l tldn", "RR": "rr r er", "AA": "aa ah a ai あ open", "EH": "e ae え ee",
    "IH": "ih i い ee wide", "OH": "oh o お", "OU": "ou u う woo wq tighto",
}  # fmt: skip
_PREFIX = re.compile(r"(?i)^(?:.*(?:viseme|mth|[.:|])[_ ]?)?(?:v[_ ])?")


def own_shapes(controls: Sequence[str]) -> dict[str, int]:
    """Return the control of each viseme that has one, if the rig has an open and a round one."""
    bare = {
        re.sub(r"[\W_]", "", _PREFIX.sub("", name).lower()): index
        for index, name in enumerate(controls)
        if is_viseme(name)
    }
    own = {
        viseme: found[0]
        for viseme, names in _OWN_NAMES.items()
        if (found := [bare[name] for name in names.split() if name in bare])
    }
    return own if "AA" in own and {"OH", "OU"} & set(own) else {}
