"""Non-negative matrix factorisation: spectra [frames, bands] as activations @ dictionary."""

import numpy as np

from .features import Features, with_context

_EPSILON = np.float32(1e-9)
_FRAMES_AT_ONCE = 192
_PLAIN_UPDATES_FIRST, _LONG_STRIDE = 5, 4


def normalised(atoms: Features) -> Features:
    return atoms / (atoms.sum(axis=1, keepdims=True) + _EPSILON)


def activations(
    spectra: Features,
    dictionary: Features,
    beta: float,
    iterations: int,
    weights: Features | float = 1.0,
    long_strides: bool = False,
) -> Features:
    """Activations of a fixed dictionary, by multiplicative updates under the beta divergence.

    Each band counts as many times as its weight says. With `long_strides`, some updates are
    applied several times over, so that half as many have to be computed.
    """
    strides = _long_strides(iterations) if long_strides else [1] * iterations
    blocks, transposed = [], np.ascontiguousarray((dictionary * weights).T)
    for start in range(0, len(spectra), _FRAMES_AT_ONCE):
        block = spectra[start : start + _FRAMES_AT_ONCE]
        gains = _initial(block * weights, len(dictionary))
        # The update's numerator and denominator, stacked so that one product gives both.
        both: Features = np.empty((2, *block.shape), np.float32)
        above, below = both[0, :], both[1, :]
        for stride in strides:
            model = gains @ dictionary
            model += np.float32(1e-6)
            np.power(model, np.float32(beta - 2), out=below)
            np.multiply(below, block, out=above)
            below *= model
            rise, fall = np.split(both.reshape(2 * len(block), -1) @ transposed, 2)
            rise /= fall + _EPSILON
            for _ in range(stride):
                gains *= rise
            np.maximum(gains, _EPSILON, out=gains)
        blocks.append(gains)
    return np.concatenate(blocks)


def _long_strides(iterations: int) -> list[int]:
    """Strides that add up to `iterations`. A plain update after each long one keeps them stable."""
    pairs = max(0, iterations - _PLAIN_UPDATES_FIRST) // (_LONG_STRIDE + 1)
    return [1] * (iterations - pairs * (_LONG_STRIDE + 1)) + [_LONG_STRIDE, 1] * pairs


def semi_supervised(
    spectra: Features, dictionary: Features, noise: Features, groups: Features, iterations: int
) -> Features:
    """Activations of a fixed dictionary, beside noise atoms that adapt to these spectra.

    `groups` [atoms, groups] marks the local dictionaries. A penalty on the logarithm of each
    group's activation lets a frame use few of them. The divergence is Kullback-Leibler.
    """
    atoms, known = np.concatenate([dictionary, normalised(noise)]), len(dictionary)
    gains = _initial(spectra, len(atoms))
    scale = spectra.sum(axis=1, keepdims=True) * np.float32(0.02) + _EPSILON
    for _ in range(iterations):
        ratio = spectra / (gains @ atoms + _EPSILON)
        update = gains[:, known:].T @ ratio
        gains *= ratio @ atoms.T
        gains[:, :known] /= 1 + 0.1 * (scale / (gains[:, :known] @ groups + scale)) @ groups.T
        np.maximum(gains, _EPSILON, out=gains)
        atoms[known:] = normalised(atoms[known:] * update)
    return gains[:, :known]


def convolutive(
    spectra: Features, patches: Features, sparsity: Features, iterations: int
) -> Features:
    """Activations of atoms that last several frames, each flattened and centred on its frame."""
    span = patches.shape[1] // spectra.shape[1]
    offsets = range(-(span // 2), span - span // 2)
    gains = _initial(spectra, len(patches))
    for _ in range(iterations):
        parts = (gains @ patches).reshape(len(spectra), span, -1)
        model = np.full((len(spectra) + span - 1, spectra.shape[1]), _EPSILON)
        for lag in range(span):
            model[lag : lag + len(spectra)] += parts[:, lag]
        ratio = spectra / model[span // 2 : span // 2 + len(spectra)]
        gains *= with_context(ratio, offsets) @ patches.T / (1 + sparsity)
        np.clip(gains, _EPSILON, spectra.sum(axis=1).max() * span + _EPSILON, out=gains)
    return gains


def prototypes(frames: Features, count: int, seed: int) -> Features:
    """Up to `count` typical shapes among the frames, by k-means. Strong frames weigh more."""
    from sklearn.cluster import KMeans

    shapes, rows = np.unique(np.sqrt(normalised(frames)), axis=0, return_index=True)
    means = KMeans(min(count, len(shapes)), n_init=1, random_state=seed)  # pyright: ignore
    means.fit(shapes, sample_weight=frames[rows].sum(axis=1) + _EPSILON)
    return normalised(np.maximum(means.cluster_centers_, 0) ** 2).astype(np.float32)


def _initial(spectra: Features, atoms: int) -> Features:
    return np.repeat(spectra.sum(axis=1, keepdims=True) / atoms + _EPSILON, atoms, axis=1)
