"""How well remeshed copies of real scans register: python -m facewright.benchmarks.registration

Each scan is subdivided, and decimated by Blender, so that it shares neither vertices nor edges
with the template, then turned, moved and put in another unit. The template is the set's neutral.
"""

import os
import sys
import time
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats
from ..core.deform.registration.landmarks import Landmarks
from ..core.deform.registration.splitting import split_polygons
from ..core.deform.registration.surface import Rim
from ..core.deform.registration.template import Template, prepare_template_steps
from ..core.deform.registration.workflow import register_steps
from ..core.geometry.mesh import Mesh, triangle_mesh
from ..core.geometry.nearest import NearestSurface
from ..core.geometry.rigid import Similarity
from ..core.geometry.sampling import sample_evenly
from ..core.geometry.vectors import farthest_first, length
from ..core.progress import finish
from ..formats.mesh_file import read_mesh_file
from .reference_data import DATA
from .timing import at_most

CASES = ("plain", "landmarks", "damaged", "cloud", "examples")
_IN_EVERY_CASE = 2  # scans of a set; the others take the first three cases
_LANDMARKS = 60
_NOISE = 0.0002


def real_sets() -> dict[str, dict[str, Mesh]]:
    """Return each set's scans in meters, the neutral first."""
    spacetime = {}
    for name in ("neutral", "smile", "disgust", "surprise"):
        mesh = read_mesh_file(DATA / "scans" / "spacetime" / f"{name}.ply")
        spacetime[name] = replace(mesh, positions=mesh.positions.astype(float) / 1000)
    with np.load(DATA / "scans" / "head_poses.npz") as stored:
        triangles = stored["triangles"].astype(int)
        poses = {
            str(name).split("-")[-1]: triangle_mesh(positions.astype(float) / 100, triangles)
            for name, positions in zip(stored["names"], stored["positions"], strict=True)
        }
    return {"spacetime": spacetime, "head_poses": {"neutral": poses.pop("reference"), **poses}}


def remeshed(mesh: Mesh) -> Mesh:
    """Return the surface in new triangles: split, then reduced by Blender's Decimate modifier."""
    import bpy

    # Sliding the old vertices off their places stops Decimate from just undoing the split.
    fine = split_polygons(mesh)[0]
    corners = fine.positions[fine.corner_vertices.reshape(-1, 4)]
    shares = np.random.default_rng(0).uniform(0, 0.4, (len(corners), 1))
    positions = fine.positions.copy()
    inner = ~np.isin(fine.corner_vertices[::4], Rim.of(fine.triangles).corners[:, :2])
    slid = corners[:, 0] + shares * (corners[:, 2] - corners[:, 0])
    positions[fine.corner_vertices[::4][inner]] = slid[inner]
    data = bpy.data.meshes.new("scan")
    data.from_pydata((positions * 1000).tolist(), [], fine.triangles.tolist())
    holder: Any = bpy.data.objects.new("scan", data)
    context: Any = bpy.context
    context.scene.collection.objects.link(holder)
    holder.modifiers.new("Decimate", "DECIMATE").ratio = 0.3
    result = holder.evaluated_get(context.evaluated_depsgraph_get()).data
    vertices = np.array([vertex.co[:] for vertex in result.vertices]) / 1000
    triangles = np.array([triangle.vertices[:] for triangle in result.loop_triangles])
    bpy.data.objects.remove(holder)
    bpy.data.meshes.remove(data)
    return triangle_mesh(vertices, triangles)


def damaged(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """Cut twelve holes 16 mm wide, add noise, spikes and floating bits, and flip the normals."""
    positions, triangles = mesh.positions, mesh.triangles
    holes = positions[farthest_first(positions, 200)[random.choice(200, 12, replace=False)]]
    triangles = triangles[(cKDTree(holes).query(positions)[0] > 0.008)[triangles].all(axis=1)]
    positions = positions + random.normal(0, _NOISE, positions.shape)
    spikes = random.choice(len(positions), 40)
    positions[spikes] += random.normal(0, 0.01, (40, 3))
    bits = positions[random.choice(len(positions), 100), None] + random.normal(0, 0.02, (100, 1, 3))
    bits = (bits + random.normal(0, 0.002, (100, 3, 3))).reshape(-1, 3)
    loose = len(positions) + np.arange(300).reshape(-1, 3)
    return triangle_mesh(np.vstack([positions, bits]), np.vstack([triangles, loose])[:, ::-1])


def point_cloud(mesh: Mesh, random: np.random.Generator) -> Mesh:
    points = sample_evenly(mesh.positions, mesh.triangles, 60_000).sample(mesh.positions)
    return triangle_mesh(points + random.normal(0, _NOISE / 2, points.shape), mesh.triangles[:0])


def measure(template: Template, truth: Mesh, copy: Mesh, case: str, seed: int) -> Floats:
    """Return mean millimeters to the true surface, back from it, to the true vertices; seconds."""
    random = np.random.default_rng(seed)
    unit = random.choice([1, 100, 1000, 1 / 0.0254])
    pose = Similarity(Rotation.random(None, random).as_matrix(), unit * random.normal(size=3), unit)
    copy = {"damaged": damaged, "cloud": point_cloud}.get(case, lambda mesh, _: mesh)(copy, random)
    landmarks = None
    if case == "landmarks":
        # As markers are: on visible skin, and closer together where the template's vertices are.
        shown = random.choice(template.vertices[template.exposed], 5 * _LANDMARKS, replace=False)
        chosen = shown[farthest_first(template.mesh.positions[shown], _LANDMARKS)]
        landmarks = Landmarks(template.mesh.positions[chosen], pose.apply(truth.positions[chosen]))
    began = time.process_time()
    scan = replace(copy, positions=pose.apply(copy.positions))
    result = finish(register_steps(template, scan, landmarks))
    seconds = time.process_time() - began
    found = result.placement.after(pose).inverse().apply(result.positions)
    there = NearestSurface(truth.positions, truth.triangles).query(found)[1]
    back = NearestSurface(found, truth.triangles).query(truth.positions)[1]
    errors = 1000 * np.mean([there, back, length(found - truth.positions)], axis=1)
    for warning in result.warnings:
        print(f"    {case}: {warning}")
    return np.append(errors, seconds)


def main() -> bool:
    met = True
    for title, scans in real_sets().items():
        neutral = scans["neutral"]
        template = finish(prepare_template_steps(neutral))
        print(f"{title}: mean mm to the surface / back / to the true vertices, and seconds")
        print(" " * 12 + "".join(f"{case:>24}" for case in CASES))
        table = np.full((len(scans), len(CASES), 4), np.nan)
        for row, (name, truth) in enumerate(scans.items()):
            copy = remeshed(truth)
            others = [scan.positions for scan in scans.values() if scan is not truth]
            deltas = np.array(others) - neutral.positions

            for column, case in enumerate(CASES if row < _IN_EVERY_CASE else CASES[:3]):
                used = template
                if case == "examples":
                    used = finish(prepare_template_steps(neutral, examples=deltas))
                table[row, column] = measure(used, truth, copy, case, 10 * row + column)
            cells = (
                "{:.2f}/{:.2f}/{:.2f} {:4.1f}".format(*cell) for cell in table[row] if cell[0] >= 0
            )
            print(f"  {name:<10}" + "".join(f"{cell:>24}" for cell in cells), flush=True)
        met &= at_most("worst scan, to the surface (mm)", np.nanmax(table[..., 0]), 0.3)
        met &= at_most("neutral, to the true vertices (mm)", table[0, :, 2].max(), 0.3)
    return met


if __name__ == "__main__":
    status = 0 if main() else 1
    sys.stdout.flush()
    os._exit(status)  # bpy 4.5 can hang in its own shutdown
