"""The pose space in Geometry Nodes: `core.deform.rbf`, from the markers' offsets to weights."""

import numpy as np

from ...core.deform.model import Deformer
from ...core.deform.rbf import FADE_RADIUS, LEAST_REACH, NUGGET_WIDTH, PoseSpace
from .deformer_nodes_tables import Column, Table, product, row_index
from .node_building import Graph, Value


def pose_inputs(graph: Graph, deformer: Deformer, offsets: Column, signals: Column) -> Column:
    """Return the edges' strains, and after them the signals."""
    edges, lengths = deformer.graph.edges, deformer.graph.rest_lengths
    points = np.vstack([deformer.rest_markers, deformer.graph.anchors])
    table = Table(graph, len(edges))
    # An anchor's index is past the markers', where a column is zero.
    change = offsets.at(table.field(edges[:, 0])) - offsets.at(table.field(edges[:, 1]))
    change = change * table.field(1 / lengths)
    rest = table.field((points[edges[:, 0]] - points[edges[:, 1]]) / lengths[:, None])
    # This is |rest + change| - 1, in a form that loses no digits when the change is small.
    strains = table.compute(change.dot(rest * 2.0 + change) / ((rest + change).length() + 1.0))
    if deformer.signal_space is None:
        return strains
    both = Table(graph, len(edges) + len(deformer.signal_names))
    index = row_index(graph)
    return both.compute(strains.at(index) + signals.at(index - float(len(edges))))


def pose_weights(graph: Graph, space: PoseSpace, inputs: Column, reach: Value) -> Column:
    """Return each region's weight for each pose, the neutral first, at `region * poses + pose`."""
    regions, poses = space.offsets.shape
    index = row_index(graph)
    pairs = Table(graph, sizes=[poses] * regions)
    of_region, of_pose = (pairs.field(each.ravel()) for each in np.indices((regions, poses)))

    everywhere = np.arange(len(space.shared_scales))[None]
    shared = _squared_gaps(graph, space, inputs, everywhere, space.shared_scales[None])
    own = _squared_gaps(graph, space, inputs, space.columns, space.scales)
    distances = pairs.compute(graph.math("SQRT", own.at(index) + shared.at(of_pose)))
    distance = distances.at(index)
    trends, nuggets = (pairs.field(each.repeat(poses)) for each in (space.trends, space.nuggets))
    kernel = distance * (trends * distance + 1.0 + nuggets / (distance + NUGGET_WIDTH))
    values = pairs.compute(kernel)

    # Scans that are nearly alike make a solver's entries large. Applied as a factored matrix,
    # float32 rounding then only trades one of those scans for the other.
    left, sizes, right = np.linalg.svd(space.solvers)
    modes = product(graph, sizes[..., None] * right, values)
    weight = product(graph, left, modes).at(index) + pairs.field(space.offsets.ravel())
    if space.normalize:
        weight = weight.at_least(0.0)
        weight = weight / (pairs.mean(weight).at(of_region) * float(poses))

    # Each round takes in a neighbor twice as far along, until the first has seen them all.
    least, (starts, places) = distances, np.indices((regions, poses)).reshape(2, -1)
    for step in 2 ** np.arange((poses - 1).bit_length()):
        neighbor = pairs.field(starts * poses + (places + step) % poses)
        least = pairs.compute(least.at(index).at_most(least.at(neighbor)))
    nearest = least.at(index)
    ratio = nearest / (reach.at_least(LEAST_REACH) * FADE_RADIUS)
    return pairs.compute(weight * graph.math("INVERSE_SQRT", graph.math("POWER", ratio, 4.0) + 1.0))


def _squared_gaps(
    graph: Graph, space: PoseSpace, inputs: Column, columns: np.ndarray, scales: np.ndarray
) -> Column:
    """Return the scaled squared distance to each pose, for each row (K,) of columns and scales."""
    poses, (rows, width) = len(space.poses), columns.shape
    # Three inputs go in each vector, which takes a third of the time.
    padding = ((0, 0), (0, -width % 3))
    columns, scales = np.pad(columns, padding), np.pad(scales, padding)
    triples = columns.shape[1] // 3
    scales = scales * np.sqrt(triples)  # the mean then is the sum
    packer = Table(graph, rows * triples)
    parts = (inputs.at(packer.field(each)) for each in columns.reshape(-1, 3).T)
    scaled = graph.node("ShaderNodeCombineXYZ", *parts)[0] * packer.field(scales.reshape(-1, 3))
    table = Table(graph, sizes=[triples] * (rows * poses))
    packed = np.arange(rows * triples).reshape(rows, 1, triples).repeat(poses, axis=1)
    targets = (space.poses[:, columns] * scales).swapaxes(0, 1).reshape(-1, 3)
    gap = packer.compute(scaled).at(table.field(packed.ravel())) - table.field(targets)
    return table.mean(gap.dot(gap))
