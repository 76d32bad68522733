"""An exact search for nearest neighbours, in single precision. scikit-learn's works in double."""

import math

import numpy as np
from numpy.typing import NDArray

from .features import Features

_QUERIES_AT_ONCE = 192
_GROUP = 32


def nearest_neighbours(queries: Features, known: Features, count: int) -> NDArray[np.intp]:
    """For each query, the rows of the `count` nearest known points, in no order.

    They all lie in the `count` groups of points with the nearest members, so only those are sorted.
    """
    groups = max(count, math.ceil(len(known) / _GROUP))
    centre = known.mean(axis=0)  # small numbers lose less to rounding
    known, queries = known - centre, queries - centre
    # Half the squared distance, less a part that is the same for all points, is one product.
    points = np.zeros((known.shape[1] + 1, groups * _GROUP), np.float32)
    points[:, : len(known)] = np.vstack([-known.T, (known**2).sum(axis=1) / 2])
    points[-1, len(known) :] = np.finfo(np.float32).max
    queries = np.column_stack([queries, np.ones(len(queries))]).astype(np.float32)
    buffer, found = np.empty((_QUERIES_AT_ONCE, points.shape[1]), np.float32), []
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        block = queries[start : start + _QUERIES_AT_ONCE]
        distances = np.matmul(block, points, out=buffer[: len(block)])
        best_groups = _smallest(distances.reshape(len(block), _GROUP, groups).min(axis=1), count)
        members = best_groups[:, None] + groups * np.arange(_GROUP)[:, None]
        members = members.reshape(len(block), -1)
        rows = np.arange(len(block))[:, None] * distances.shape[1]
        best = _smallest(distances.take(rows + members), count)
        found.append(np.take_along_axis(members, best, axis=1))
    return np.concatenate(found)


def _smallest(values: Features, count: int) -> NDArray[np.intp]:
    return np.argpartition(values, count - 1, axis=1)[:, :count]
