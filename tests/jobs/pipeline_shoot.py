"""A simulated shoot of twenty mixed takes and two characters, for the job and its pictures."""

from dataclasses import replace

from facewright.formats.curves_csv import write_curves
from facewright.formats.live_link import write_live_link
from facewright.formats.rig_file import write_rig
from facewright.formats.takes import write_take
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.performance import sample_performance
from facewright.sample_scenes.take import sample_take


def write_shoot(folder, marker_takes, frames):
    """Write `takes/`, with a shot list among them, `rom.c3d`, `hero.npz` and `giant.npz`."""
    rig, take, acted = sample_rig(), sample_take(), sample_performance()
    write_rig(folder / "hero.npz", rig)
    write_rig(folder / "giant.npz", replace(rig, deltas=2 * rig.deltas))
    (takes := folder / "takes").mkdir()
    (takes / "shots.csv").write_text("shot,note\n12,good\n")

    def markers(path, rows):
        write_take(path, replace(take, positions=take.positions[rows], status=take.status[rows]))

    markers(folder / "rom.c3d", slice(4 * frames))
    for index in range(marker_takes):
        first = 120 + 5 * index
        markers(takes / f"scène {index}.{('c3d', 'trc')[index % 2]}", slice(first, first + frames))
    for index in range(20 - marker_takes):
        rows = slice(60 + index, 60 + index + frames)
        curves = replace(acted, times=acted.times[:frames], values=acted.values[rows])
        (write_live_link if index % 2 else write_curves)(takes / f"phone {index}.csv", curves)
