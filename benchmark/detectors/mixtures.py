"""Gaussian mixtures with diagonal covariances, kept as plain arrays."""

import warnings

import numpy as np

from .features import Features

_MOST_FRAMES = 20_000


def fit_mixture(frames: Features, components: int, seed: int) -> Features:
    """[components, 1 + 2 * features]: each one's weight, means and variances."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    rows = np.random.default_rng(seed).permutation(max(2, len(frames)))[:_MOST_FRAMES] % len(frames)
    count = max(1, min(components, len(rows) // 10))
    mixture = GaussianMixture(
        count, covariance_type="diag", reg_covar=1e-3, max_iter=40, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(frames[rows].astype(float))
    parts = mixture.weights_, mixture.means_, mixture.covariances_
    return np.column_stack([np.asarray(part) for part in parts]).astype(np.float32)


def log_likelihood(frames: Features, mixture: Features) -> Features:
    weights, (means, variances) = mixture[:, 0], np.split(mixture[:, 1:].astype(float), 2, axis=1)
    constant = (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)
    distances = frames**2 @ (1 / variances).T - 2 * frames @ (means / variances).T + constant
    each = np.log(weights) - distances / 2
    best = each.max(axis=1)
    return (best + np.log(np.exp(each - best[:, None]).sum(axis=1))).astype(np.float32)
