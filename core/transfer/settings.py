"""What a user can choose about a transfer."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from ..settings import Settings, setting

Method: TypeAlias = Literal["deltas", "gradients", "edges"]
METHODS: tuple[Method, ...] = get_args(Method)
DEFAULT_METHOD: Method = "gradients"


@dataclass(frozen=True)
class TransferSettings(Settings):
    close_lids: bool = setting(True, "Make a blink close the new eye, outside its eyeball")
    seal_lips: bool = setting(True, "Keep the new lips together wherever the source's are")
