"""The twinning walk through a k-d tree, which is far quicker for many points in few dimensions.

Node v holds the points `first[v]` to `first[v] + count[v]` of a reordered copy, inside the box
`boxes[v]`. Its children are `left[v]` and the next node, or `left[v]` is zero at a leaf. A removed
point changes places with its leaf's last, and the counts above it fall by one.
"""

import numpy as np

from gpusub.kernels.cpu.ranking import key_of, position_mask
from gpusub.kernels.cpu.threads import compiled

_LEAF = 24
_FIRST, _COUNT, _LEFT, _PARENT = range(4)


@compiled
def tree_is_quicker(size: int, picks: int, dimensions: int) -> bool:
    """A search looks at about (r^(1/p) + 1)^p points, and pays a few times as much for each."""
    return (
        picks > 20 and 24 * ((size / picks) ** (1 / dimensions) + 0.9) ** dimensions + 1000 < size
    )


@compiled
def walk_through_tree(
    axes: np.ndarray, size: int, start: int, span: int, is_stopped: np.ndarray, picks: np.ndarray
) -> None:
    """Fill `picks` with positions in the block, exactly as the walk by brute force does."""
    points, position = np.ascontiguousarray(axes[:, :size].T), np.arange(size)
    center, mask = points[start].copy(), position_mask(size)
    nodes, boxes = _build(points, position)
    slot, leaf = np.empty(size, np.int64), np.empty(size, np.int64)
    slot[position] = np.arange(size)
    for node in range(len(nodes)):
        if not nodes[node, _LEFT]:
            leaf[position[nodes[node, _FIRST] : nodes[node, _FIRST] + nodes[node, _COUNT]]] = node
    heap, stack = (
        np.empty(span // len(picks) + 2, np.int64),
        np.empty((len(nodes) + 1, 2), np.int64),
    )
    for k in range(len(picks)):
        _search(points, position, nodes, boxes, center, mask, heap[:1], stack)
        picks[k] = heap[0] & mask
        if k + 1 == len(picks) or is_stopped[0]:
            break
        group = heap[: (k + 1) * span // len(picks) - k * span // len(picks)]
        center[:] = points[slot[picks[k]]]
        _search(points, position, nodes, boxes, center, mask, group, stack)
        picks[k], center[:] = group.min() & mask, points[slot[group[0] & mask]]
        for key in group:
            node, hole = leaf[key & mask], slot[key & mask]
            _swap(points, position, hole, nodes[node, _FIRST] + nodes[node, _COUNT] - 1)
            slot[position[hole]] = hole
            while node >= 0:
                nodes[node, _COUNT] -= 1
                node = nodes[node, _PARENT]


@compiled
def _build(points: np.ndarray, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split each node across the middle of its box's longest side."""
    size, width = points.shape
    nodes, boxes = (
        np.empty((size // 4 + 8, 4), np.int64),
        np.empty((size // 4 + 8, 2, width), points.dtype),
    )
    nodes[0, _FIRST], nodes[0, _COUNT], nodes[0, _PARENT] = 0, size, -1
    node, n_nodes = 0, 1
    while node < n_nodes:
        first, last, longest = nodes[node, _FIRST], nodes[node, _FIRST] + nodes[node, _COUNT], 0
        for c in range(width):
            low = high = points[first, c]
            for i in range(first, last):
                low, high = min(low, points[i, c]), max(high, points[i, c])
            boxes[node, 0, c], boxes[node, 1, c] = low, high
            longest = (
                c if high - low > boxes[node, 1, longest] - boxes[node, 0, longest] else longest
            )
        middle, cut = (boxes[node, 0, longest] + boxes[node, 1, longest]) / 2, first
        for i in range(first, last if last - first > _LEAF else first):
            if points[i, longest] < middle:
                _swap(points, position, i, cut)
                cut += 1
        nodes[node, _LEFT] = n_nodes if first < cut < last and n_nodes + 2 <= len(nodes) else 0
        if nodes[node, _LEFT]:
            nodes[n_nodes, _FIRST], nodes[n_nodes, _COUNT] = first, cut - first
            nodes[n_nodes + 1, _FIRST], nodes[n_nodes + 1, _COUNT] = cut, last - cut
            nodes[n_nodes, _PARENT] = nodes[n_nodes + 1, _PARENT] = node
            n_nodes += 2
        node += 1
    return nodes[:n_nodes], boxes


@compiled
def _search(
    points: np.ndarray,
    position: np.ndarray,
    nodes: np.ndarray,
    boxes: np.ndarray,
    center: np.ndarray,
    mask: int,
    heap: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Fill a heap with the keys of the nearest points left. Its first entry is the farthest."""
    heap[:], stack[0, 0], stack[0, 1], depth = key_of(np.inf, 0, mask), 0, 0, 1
    while depth:
        depth -= 1
        node = stack[depth, 0]
        if stack[depth, 1] > heap[0]:
            continue
        left = nodes[node, _LEFT]
        if left:
            for child in range(left, left + 2):
                if nodes[child, _COUNT]:
                    gap = 0.0
                    for c in range(len(center)):
                        gap += (
                            max(boxes[child, 0, c] - center[c], center[c] - boxes[child, 1, c], 0.0)
                            ** 2
                        )
                    stack[depth, 0], stack[depth, 1] = child, key_of(gap * (1 - 1e-12), 0, mask)
                    depth += 1
            if (
                nodes[left, _COUNT]
                and nodes[left + 1, _COUNT]
                and stack[depth - 1, 1] > stack[depth - 2, 1]
            ):
                for side in range(2):  # the nearer child goes first
                    stack[depth - 1, side], stack[depth - 2, side] = (
                        stack[depth - 2, side],
                        stack[depth - 1, side],
                    )
            continue
        for i in range(nodes[node, _FIRST], nodes[node, _FIRST] + nodes[node, _COUNT]):
            distance = 0.0
            for c in range(len(center)):
                distance += (points[np.uint64(i), c] - center[c]) ** 2
            key = key_of(distance, position[np.uint64(i)], mask)
            if key < heap[0]:
                at, child = 0, 1
                while child < len(heap):
                    if child + 1 < len(heap) and heap[child + 1] > heap[child]:
                        child += 1
                    if heap[child] <= key:
                        break
                    heap[at], at, child = heap[child], child, 2 * child + 1
                heap[at] = key


@compiled
def _swap(points: np.ndarray, position: np.ndarray, a: int, b: int) -> None:
    position[a], position[b] = position[b], position[a]
    for c in range(points.shape[1]):
        points[a, c], points[b, c] = points[b, c], points[a, c]
