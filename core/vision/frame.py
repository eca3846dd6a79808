"""One picture of a clip."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]  # (height, width) gray, or (height, width, 3) blue, green, red


class Frame(NamedTuple):
    """An upright picture and its place in the clip."""

    index: int  # type: ignore[assignment]  # from 0
    time: float  # seconds from the clip's first frame
    image: Image
