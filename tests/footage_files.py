"""Small clips whose every frame shows its own number."""

import struct

import cv2
import numpy as np

from facewright.formats.film import write_film

SIZE = (128, 64)


def numbered(number):
    """Return a gray picture with the number's bits along its top half."""
    bits = (number >> np.arange(8)) & 1
    return np.kron([bits * 255, np.full(8, 128)], np.ones((32, 16))).astype(np.uint8)


def number_of(image):
    return int((np.atleast_3d(image)[16, 8::16, 0] > 128) @ (1 << np.arange(8)))


def write_image(path, image):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def numbered_film(path, count, rate=30):
    write_film(path, map(numbered, range(count)), rate)
    return path


def phone_film(path, runs):
    """Write an MP4 to be shown turned clockwise, from runs of (frames, sixtieths of a second)."""
    data = bytearray(numbered_film(path, sum(count for count, _ in runs), 60).read_bytes())
    movie = data.rindex(b"moov")

    def at(atom):
        return data.index(atom, movie)

    data[at(b"edts") : at(b"edts") + 4] = b"free"
    struct.pack_into(">5i", data, at(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    (tick,) = struct.unpack_from(">I", data, at(b"stts") + 16)
    length = sum(count * span for count, span in runs)
    struct.pack_into(">I", data, at(b"mdhd") + 20, length * tick)
    struct.pack_into(">II", data, at(b"mvhd") + 16, 60, length)
    entries = b"".join(struct.pack(">II", count, span * tick) for count, span in runs)
    data[at(b"stts") + 8 : at(b"stts") + 20] = struct.pack(">I", len(runs)) + entries
    for atom in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        (size,) = struct.unpack_from(">I", data, at(atom) - 4)
        struct.pack_into(">I", data, at(atom) - 4, size + len(entries) - 8)
    path.write_bytes(data)
    return path
