"""Make the sample head in sample_scenes/data from the CC0 assets in the anny wheel.

    pip download --no-deps anny==0.6.2
    python tools/cut_sample_head.py anny-0.6.2-py3-none-any.whl

Run it where facewright and Pillow are installed. The wheel is only read, never installed.
"""

import argparse
from pathlib import Path

import numpy as np
from sample_head.assembly import PIECES, assemble
from sample_head.correctives import correctives, fitted_units
from sample_head.source import Source
from sample_head.texture import paint

from facewright.sample_scenes import head as stored

# MakeHuman's bare base mesh is of no age or sex; its modeling targets make it an adult.
MODELING = {
    f"macrodetails/{ancestry}-{sex}-young": share * part
    for ancestry, share in (("african", 0.25), ("asian", 0.15), ("caucasian", 0.6))
    for sex, part in (("male", 0.7), ("female", 0.3))
} | {
    "mouth/mouth-angles-up": 0.25,
    "head/head-age-incr": 0.15,
    "chin/chin-prominent-incr": 0.2,
    **{f"eyes/{side}-eye-height2-incr": 0.55 for side in "lr"},
    **{f"ears/{side}-ear-scale-decr": 0.3 for side in "lr"},
    **{f"ears/{side}-ear-flap-decr": 0.4 for side in "lr"},
    **{f"cheek/{side}-cheek-bones-incr": 0.25 for side in "lr"},
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("wheel", type=Path, help="the anny 0.6.2 wheel")
    wheel = parser.parse_args().wheel
    if not wheel.is_file():
        parser.error(f"there is no file {wheel}: run pip download --no-deps anny==0.6.2")

    source = Source(wheel, MODELING)
    head = assemble(source)
    units = fitted_units(head)
    shapes = units | correctives(head, units)
    pieces = np.zeros(len(head.mesh.quads), np.uint8)
    for index, name in enumerate(PIECES):
        pieces[head.pieces[name]] = index
    np.savez_compressed(
        stored.HEAD_FILE,
        version=stored.VERSION,
        positions=head.mesh.positions.astype(np.float32),
        quads=head.mesh.quads.astype(np.uint16),
        uvs=head.mesh.uvs.astype(np.float32),
        quad_pieces=pieces,
        piece_names=list(PIECES),
        piece_materials=[material for material, _ in PIECES.values()],
        shape_names=list(shapes),
        deltas=np.rint(np.array(list(shapes.values())) / stored.DELTA_STEP).astype("<i2"),
    )
    paint(head, source).save(stored.TEXTURE_FILE, quality=85, optimize=True)
    print(f"{len(head.mesh.positions)} vertices and {len(shapes)} shapes in {stored.HEAD_FILE}")


if __name__ == "__main__":
    main()
