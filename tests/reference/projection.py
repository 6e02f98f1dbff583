"""Classical scaling and principal components, from whole matrices."""

import numpy as np


def mds_plot(leaves):
    """R's `cmdscale(1 - proximity)`."""
    distances = 1 - (leaves[:, None] == leaves[None]).mean(axis=2)
    centring = np.eye(len(leaves)) - 1 / len(leaves)
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    return vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(min=0))


def principal_components(points):
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return left[:, :2] * sizes[:2]
