"""The bone channels and custom properties that a face is solved with, beside its shape keys."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.rig.names import name_words
from .channel_limits import default_limits, rest_value, stated_limits
from .channel_search import (
    board_addresses,
    is_named,
    jaw_axes,
    jaw_slider,
    key_driver_inputs,
    opens_jaw,
)
from .channels import Address, Channel, check_address, store_channels, stored_channels
from .control_specs import Spec, parse_spec
from .face_parts import (
    automatic_addresses,
    control_keys,
    face_parts,
    has_shapes,
    keyed_parts,
    meters_per_unit,
    scene_of,
)

_JAW_OPENING, _JAW_SWAY = math.radians(30), math.radians(6)


def pick_controls(face: Object, specs: Sequence[str]) -> None:
    """Make these the face's controls, beside its shape keys. See docs/topics/rigs.md."""
    store_channels(face, _Picker(face).picked([], [parse_spec(face, spec) for spec in specs]))


def add_controls(face: Object, specs: Iterable[Spec]) -> list[Channel]:
    """Add to the face's present controls, or change them, and return them all."""
    channels = _Picker(face).picked(face_channels(face), specs)
    store_channels(face, channels)
    return channels


def face_channels(face: Object) -> list[Channel]:
    """Return the picked channels or, if none were ever picked, those that plainly belong."""
    stored = stored_channels(face)
    if stored is not None:
        return stored
    addresses = automatic_addresses(face)
    return _Picker(face).picked([], map(Spec, addresses), strict=False) if addresses else []


def control_names(face: Object) -> list[str]:
    """Return the names of all that can be keyed: sliders, then channels."""
    channels = [channel.name for channel in face_channels(face)]
    return list(dict.fromkeys([*control_keys(face_parts(face)), *channels]))


def unpicked_drivers(face: Object) -> list[Address]:
    """Return the channels that drive the face's shape keys and could be added as controls."""
    picked = {channel.address for channel in face_channels(face)}
    return [each for each in board_addresses(keyed_parts(face)) if each not in picked]


class _Picker:
    def __init__(self, face: Object) -> None:
        if face.type != "MESH":
            raise FacewrightError(f"'{face.name}' is not a mesh. Choose the head's mesh object.")
        self._face, self._sliders = face, control_keys(keyed_parts(face))
        self._drivers = key_driver_inputs(keyed_parts(face))
        # A board may drive teeth that have no other tie to the face.
        others = [each for each in scene_of(face).objects if has_shapes(each)]
        self._all_drivers = key_driver_inputs(others)
        self._jaw_axes = cache(partial(jaw_axes, face))  # it visits thousands of vertices

    def picked(
        self, present: Sequence[Channel], specs: Iterable[Spec], strict: bool = True
    ) -> list[Channel]:
        channels = {channel.address: channel for channel in present}
        for spec in specs:
            whole = not (spec.address.code or spec.address.custom)
            for address in self._channels_of(spec.address) if whole else [spec.address]:
                check_address(address)
                channel = channels.get(address) or self._new(address, list(channels.values()))
                channel = self._honestly_named(_with_numbers(channel, spec))
                if channel.minimum < channel.maximum:
                    channels[address] = channel
                elif strict and not whole:
                    raise FacewrightError(
                        f"'{address.label}' is limited to one value. Give it limits, as in "
                        f"{address.label}=0..1."
                    )
        return list(channels.values())

    def _channels_of(self, target: Address) -> list[Address]:
        """Return what an animator would move on a bone or object."""
        holder = target.holder
        owners = (target.owner, None if target.bone else target.owner.data)
        read = [a for a in self._all_drivers if a.owner in owners and a.bone == target.bone]
        read = [address for address in read if not address.problem()]
        if target.bone and is_named(target.bone, "jaw"):
            turns = list(self._jaw_turns(target))
            words = [set(name_words(name)) for name in self._sliders]
            if any("jaw" in each and each & {"left", "right"} for each in words):
                del turns[1:]  # shape keys already move it sideways
            if any(turns[0] == a for a in read) or not read:
                return [*turns, *read]
        if read:
            return read
        locks = {"l": holder.lock_location, "r": holder.lock_rotation}
        if target.bone and holder.bone.use_connect:
            locks["l"] = (True,) * 3
        free = [
            target._replace(code=kind + axis)
            for kind, locked in locks.items()
            for axis, is_locked in zip("xyz", locked, strict=True)
            if not is_locked
        ]
        limits = {address: stated_limits(address) for address in free}
        limited = [address for address, (low, high) in limits.items() if low != high]
        free = [address for address, ends in limits.items() if ends == (None, None)]
        customs = [target._replace(custom=name) for name in holder.keys()]  # noqa: SIM118
        customs = [address for address in customs if not address.problem()]
        slides = [address for address in free if not address.is_angle]
        if chosen := limited or customs or slides or free:
            return chosen
        raise FacewrightError(
            f"Every channel of '{holder.name}' is locked. Name one, as in {holder.name}:rx."
        )

    def _jaw_turns(self, jaw: Address) -> dict[Address, tuple[float, float]]:
        """Return the channels that open the jaw and swing it sideways, with their usual reach."""
        opening, sideways, _ = self._jaw_axes(jaw)
        hinge = int(np.abs(opening).argmax())
        swing = max({0, 1, 2} - {hinge}, key=lambda axis: abs(sideways[axis]))
        reach = (0.0, _JAW_OPENING) if opening[hinge] > 0 else (-_JAW_OPENING, 0.0)
        return {
            jaw._replace(code="r" + "xyz"[hinge]): reach,
            jaw._replace(code="r" + "xyz"[swing]): (-_JAW_SWAY, _JAW_SWAY),
        }

    def _new(self, address: Address, others: Sequence[Channel]) -> Channel:
        taken = {channel.name for channel in others}
        names, usual = [address.custom, address.label], None
        if address.is_angle and is_named(address.bone, "jaw"):
            turns = self._jaw_turns(address._replace(code=""))
            usual = turns.get(address)
            if address == next(iter(turns)):
                names[0] = self._opening_name(address)
        elif address.code:
            names[0] = self._driven_name(address)
        elif address.custom in self._sliders:
            del names[0]
        names.append(f"{address.owner.name}/{address.label}")
        name = next((each for each in names if each and each not in taken), f"{len(taken)}")
        drivers = self._all_drivers.get(address, ())
        limits = default_limits(address, drivers, meters_per_unit(self._face), usual)
        return Channel(address, name, *limits, rest_value(address))

    def _honestly_named(self, channel: Channel) -> Channel:
        """A jaw whose limits make it close at 1 must not get a capture's curve for opening."""
        address = channel.address
        if not (address.is_angle and is_named(address.bone, "jaw")):
            return channel
        hinge, reach = next(iter(self._jaw_turns(address._replace(code="")).items()))
        closes = address == hinge and channel.span * sum(reach) < 0
        return replace(channel, name=address.label) if closes else channel

    def _opening_name(self, jaw: Address) -> str:
        """Name it as captures do. A shape that only helps the bone shares its control."""
        slider = jaw_slider(list(control_keys([self._face]).values()))
        if slider is None:
            return "" if "jawOpen" in self._sliders else "jawOpen"
        return "" if opens_jaw(slider, self._face, jaw) else slider.name

    def _driven_name(self, address: Address) -> str:
        """Name a board's slider after its shape key, if it drives one alone."""
        curves = [c for c in self._drivers.get(address, ()) if len(c.driver.variables) == 1]
        paths = {curve.data_path for curve in curves}
        if len(paths) != 1 or not curves[0].is_valid:
            return ""
        name = curves[0].id_data.path_resolve(paths.pop().rpartition(".")[0]).name
        return "" if name in self._sliders else str(name)


def _with_numbers(channel: Channel, spec: Spec) -> Channel:
    if spec.limits is None:
        return channel
    unit = math.radians(1) if channel.address.is_angle else 1.0
    low, high = (unit * end for end in spec.limits)
    rest = channel.rest if spec.rest is None else unit * spec.rest
    label = channel.address.label
    if not (math.isfinite(high - low) and low < high):
        raise FacewrightError(f"The limits of '{label}' must rise, as in -5..30.")
    if not low <= rest <= high:
        raise FacewrightError(
            f"'{label}' rests at {rest / unit:g}, outside its limits. Widen them, or give the rest "
            "too, as in 1..3@2."
        )
    if channel.address.is_angle and max(-low, high) > math.pi / 2 and channel.address.in_quaternion:
        raise FacewrightError(
            f"'{label}' turns more than 90 degrees as a quaternion. Narrow its limits, or set its "
            "rotation mode to Euler."
        )
    return replace(channel, minimum=low, maximum=high, rest=rest)
