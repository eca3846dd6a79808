"""Rough slider values for a head's scans, kept in the .blend."""

import json
from collections.abc import Mapping

from bpy.types import Object

from .record import record_section, stored_record
from .scans import scan_names

_RECORD, _VERSION = "example_guesses", 1


def stored_guesses(head: Object) -> dict[str, dict[str, float]]:
    """Return the guesses of the scans that the head has now, by scan and control."""
    record = record_section(head, _RECORD, _VERSION)
    if record is None:
        return {}
    names = scan_names(head)
    return {name: guess for name, guess in json.loads(record["guesses"]).items() if name in names}


def store_guess(head: Object, scan: str, values: Mapping[str, float]) -> None:
    """Keep a scan's guess. With no values, forget it."""
    guesses = {
        name: guess for name, guess in (stored_guesses(head) | {scan: values}).items() if guess
    }
    stored_record(head)[_RECORD] = {"version": _VERSION, "guesses": json.dumps(guesses)}
