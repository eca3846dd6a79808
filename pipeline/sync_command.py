"""`facewright sync`: where a sound or a video starts against a take."""

from argparse import Namespace

from ..formats.media_sync import SyncHints, find_offset
from .blender_access import decode_with_blender
from .paths import check_exists
from .report import Report


def run(arguments: Namespace) -> Report:
    for path in (arguments.take, arguments.media):
        check_exists(path)
    hints = SyncHints(
        method=arguments.method,
        take_timecode=arguments.take_timecode,
        media_timecode=arguments.media_timecode,
        rate=arguments.timecode_rate,
        take_clap=arguments.take_clap,
        media_clap=arguments.media_clap,
    )
    found = find_offset(arguments.take, arguments.media, hints, decode_with_blender)
    figures = {"offset": found.offset, "method": found.method, "warnings": found.warnings}
    return Report([f"{arguments.media.name} {found.summary()}"], figures, found.warnings)
