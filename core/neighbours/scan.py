"""The search kernel. Queries that lie side by side want the same leaves, so they walk together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.jit import aligned, kernel
from core.neighbours.best import FAR, NUMBERS, clear, enqueue, keep, measure, ranked
from core.neighbours.sieve import enter, near_leaves, near_points, new_packet, tighten, to_children
from core.neighbours.tree import Tree
from core.simd import (
    BLOCK,
    IN_ORDER,
    LANES,
    ROWS,
    any_lane,
    full,
    least_lane,
    least_row,
    load,
    load_block,
    lowest_bit,
    minimum,
    spread,
    store,
    where,
)

_RETRY = 16


@kernel
def scan(
    tree: Tree,
    times: NDArray[np.int32],
    window: int,
    k: int,
    prune: bool,
    packets: NDArray[np.intp],
    best: NDArray[Any],
) -> None:
    """Fill `best`, shaped (packets, k rounded up to 8, LANES), for some packets of queries.

    A candidate whose time is within `window` of the query's is no neighbour, nor is the query.
    """
    levels, sketch, packet = tree.levels, tree.sketch, new_packet(tree.leaves)
    root = len(levels) - 2
    # For each level, the node being visited and the keys of its children's boxes.
    nodes = np.empty(root + 1, np.int64)
    waiting = aligned((root + 1) * BLOCK, np.int32)
    queue = np.zeros(ROWS * (ROWS + 1) + LANES, np.int32)
    # Along a line, nearly all points of a leaf that passes are wanted.
    whole = prune and len(packet.queries) == 1
    tested = passed = 0

    for place in range(len(packets)):
        # In many dimensions nearly all leaves pass their boxes' test, which is then mostly skipped.
        if place % _RETRY == 0:
            tested = passed = 0
        sift = prune and 4 * passed <= 3 * tested
        own = packets[place] * LANES
        rough = enter(tree, sketch, packet, own // ROWS)
        clear(best, place)
        limit, bounded = full(np.int32(FAR)), False
        level, node = (root + 1, 0) if prune else (1, -1)
        count, done = 0, False
        while not done:
            if not prune:
                node += 1
            elif level <= root:
                # Take the nearest child that can still hold a neighbour of some query.
                nearest = least_row(load_block(waiting, level * BLOCK))
                live = (nearest & -ROWS) < minimum(limit, FAR)
                if any_lane(live):
                    child = least_lane(where(live, nearest, FAR)) & (ROWS - 1)
                    store(waiting, level * BLOCK + child * LANES, full(np.int32(FAR)))
                    node = nodes[level] * ROWS + child
                elif level < root:
                    level += 1
                    continue
                else:
                    done = True

            if not done:
                below = levels[level - 1] - levels[level - 2] if level > 1 else len(tree.leaves)
                present = min(below - node * ROWS, ROWS)
                if level > 1:
                    level -= 1
                    nodes[level] = node
                    boxes = to_children(tree, sketch, packet, rough, levels[level] + node)
                    children = spread(NUMBERS, 0, IN_ORDER)
                    boxes = minimum(boxes, FAR - 1) & -ROWS | children
                    store(waiting, level * BLOCK, where(children < present, boxes, FAR))
                    continue
                wanted = (1 << present) - 1
                if sift and bounded:
                    wanted &= near_leaves(tree, sketch, packet, rough, limit, node)
                tested += present * sift
                while wanted:
                    leaf = node * ROWS + lowest_bit(wanted)
                    wanted &= wanted - 1
                    passed += 1
                    near = 2**ROWS - 1
                    if bounded and not whole:
                        near = near_points(tree, sketch, packet, rough, limit, leaf)
                    count = enqueue(queue, count, leaf, near)
                done = not root or (not prune and node + 1 == levels[1])

            least, first = 1 if done else ROWS, 0
            if count >= least:
                while count >= least:
                    keys = measure(tree, packet.queries, own, times, window, queue, first, count)
                    keep(best, place, keys, tree.frames, queue, first)
                    first, count = first + ROWS, count - ROWS
                store(queue, 0, load(queue, first))
                limit = tighten(sketch, packet, rough, ranked(best, place, k - 1))
                bounded = not any_lane(limit > FAR - 1)
