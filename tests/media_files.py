"""Simulated sound, and WAV, QuickTime and video files built byte by byte."""

import struct

import numpy as np

RATE = 16_000


def room(seconds=3.0, claps=(1.5,), seed=0, loudness=0.6):
    """Mono samples of room noise and a humming voice, with a clap at each time."""
    random, times = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    syllables = np.maximum(np.sin(2 * np.pi * 3 * times), 0) ** 2
    voice = sum(np.sin(2 * np.pi * 140 * n * times) / n**2 for n in range(1, 9))
    samples = 0.2 * syllables * voice + random.normal(0, 0.002, len(times))
    for clap in claps:
        decay = (times >= clap) * np.exp(-50 * np.abs(times - clap))
        samples += loudness * decay * random.uniform(-1, 1, len(times))
    return samples


def chunk(kind, data, size=None):
    stated = len(data) if size is None else size
    return kind + struct.pack("<I", stated) + data + bytes(len(data) % 2)


def wav(samples, start=None, ixml=None, encoding="i2", rf64=False, extensible=False):
    samples = samples.reshape(len(samples), -1)
    width, channels, tag = int(encoding[1]), samples.shape[1], 3 if encoding[0] == "f" else 1
    if tag == 3:
        data = samples.astype(f"<{encoding}").tobytes()
    else:
        whole = np.round(samples * 2 ** (8 * width - 1)).astype("<i8") + 128 * (width == 1)
        data = whole.reshape(-1, 1).view(np.uint8)[:, :width].tobytes()
    sizes = (RATE, RATE * width * channels, width * channels, 8 * width)
    layout = struct.pack("<HHIIHH", 0xFFFE if extensible else tag, channels, *sizes)
    if extensible:
        layout += struct.pack("<HHIH14x", 22, 8 * width, 0, tag)
    body = chunk(b"ds64", struct.pack("<QQQI", 0, len(data), len(samples), 0)) if rf64 else b""
    if start is not None:  # the history's odd length needs a pad byte
        body += chunk(b"bext", struct.pack("<338xQ256x", round(start * RATE)) + b"A=PCM")
    body += chunk(b"fmt ", layout) + chunk(b"data", data, 0xFFFFFFFF if rf64 else None)
    if ixml:
        speed = "<TIMECODE_RATE>{}</TIMECODE_RATE><TIMECODE_FLAG>{}</TIMECODE_FLAG>".format(*ixml)
        body += chunk(b"iXML", f"<BWFXML><SPEED>{speed}</SPEED></BWFXML>".encode())
    return chunk(b"RF64" if rf64 else b"RIFF", b"WAVE" + body)


def atom(kind, *parts):
    data = b"".join(parts)
    return struct.pack(">I", 8 + len(data)) + kind + data


def movie(frames, scale=25, ticks=1, flags=0, wide=False, skipped_ticks=0, seconds=4):
    """The headers of a movie whose timecode track starts at a count of frames, or is absent."""

    def header(kind, scale):
        layout = ">B19xIQ" if wide else ">B11xII"
        return atom(kind, struct.pack(layout, wide, scale, seconds * scale))

    def track(handler, edits=b"", *table):
        tables = atom(b"minf", atom(b"stbl", *table))
        kind = atom(b"hdlr", bytes(4), b"mhlr", handler, bytes(12))
        return atom(b"trak", edits, atom(b"mdia", header(b"mdhd", scale), kind, tables))

    opening, sample = atom(b"ftyp", b"qt  ", bytes(4)), struct.pack(">i", frames or 0)
    opening += struct.pack(">I4sQ", 1, b"mdat", 20) + sample if wide else atom(b"mdat", sample)
    entry = atom(b"tmcd", struct.pack(">6xH4xIIIBx", 1, flags, scale, ticks, round(scale / ticks)))
    place = struct.pack(">4xIQ" if wide else ">4xII", 1, len(opening) - 4)
    edit = struct.pack(">B3xIQqI" if wide else ">B3xIIiI", wide, 1, 600, skipped_ticks, 1 << 16)
    timecode = track(
        b"tmcd",
        atom(b"edts", atom(b"elst", edit)),
        atom(b"stsd", struct.pack(">4xI", 1), entry),
        atom(b"co64" if wide else b"stco", place),
    )
    tracks = track(b"vide") + (b"" if frames is None else timecode)
    return opening + atom(b"moov", header(b"mvhd", 600), tracks)


def counting_video(rate, frames):
    """Raw video whose frame `n` is a flat gray of `n` out of 219. `rate` is like "60000:1001"."""
    pictures = (b"FRAME\n" + bytes([16 + n]) * 1024 + b"\x80" * 512 for n in range(frames))
    return f"YUV4MPEG2 W32 H32 F{rate} Ip A1:1 C420\n".encode() + b"".join(pictures)
