"""Place a network's nodes in the plane, so that distances follow the lengths of paths."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

PIVOTS = 40
# Stress majorization costs n squared a step, so larger components keep their first placing.
MOST_REFINED = 1500


def layout(adjacency: sparse.csr_array) -> np.ndarray:
    """An n x 2 array in which a tie is about one unit long. The same network gives the same one."""
    graph = (adjacency + adjacency.T).tocsr()
    labels = csgraph.connected_components(graph, directed=False)[1]
    order = np.argsort(labels, kind="stable")
    components = np.split(order, np.cumsum(np.bincount(labels))[:-1])
    components.sort(key=len, reverse=True)
    xy = np.zeros((len(labels), 2))
    for nodes in components:
        if len(nodes) == 2:
            xy[nodes[1], 1] = 0.8
        elif len(nodes) > 2:
            placed = _component(graph[nodes][:, nodes])
            xy[nodes] = placed - placed.min(axis=0)
    _pack(xy, components)
    return xy


def _component(graph: sparse.csr_array) -> np.ndarray:
    """Classical scaling from a few pivots (Brandes and Pich), then stress majorization."""
    n = graph.shape[0]
    rng = np.random.default_rng(0)
    pivots = rng.permutation(n)[: n if n <= MOST_REFINED else PIVOTS]
    distances = csgraph.shortest_path(graph, unweighted=True, indices=np.sort(pivots))
    squares = distances[rng.permutation(len(pivots))[:PIVOTS]].T ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, values, _ = np.linalg.svd(squares, full_matrices=False)
    xy = vectors[:, :2] * np.sqrt(values[:2])
    xy *= distances.max() / np.ptp(xy[:, 0])
    xy += rng.normal(scale=0.1, size=xy.shape)  # Nodes with the same neighbours would coincide.
    return _majorize(xy, distances) if n <= MOST_REFINED else xy


def _majorize(xy: np.ndarray, distances: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    np.fill_diagonal(distances, np.inf)
    pull = 1 / distances
    weights = pull**2
    inverse = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / len(xy))
    for _ in range(150):
        ratios = pull / np.maximum(cdist(xy, xy), 1e-9)
        previous, xy = xy, inverse @ (ratios.sum(axis=1, keepdims=True) * xy - ratios @ xy)
        if np.abs(xy - previous).max() < 3e-3:
            break
    return xy


def _pack(xy: np.ndarray, components: list[np.ndarray]) -> None:
    """Move the components into columns beside the largest, in a roughly square picture."""
    sizes = np.array([xy[nodes].max(axis=0) for nodes in components])
    sizes += np.clip(sizes[0].max() / 12, 0.5, 1.0)
    height = max(sizes[:, 1].max(), 0.9 * np.sqrt(sizes.prod(axis=1).sum()))
    left = top = widest = 0.0
    for nodes, (width, tall) in zip(components, sizes, strict=True):
        if top + tall > height + 1e-9:
            left, top, widest = left + widest, 0.0, 0.0
        xy[nodes] = xy[nodes] * (1, -1) + (left, -top)
        top, widest = top + tall, max(widest, width)
