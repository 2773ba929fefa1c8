"""Features as small ranks, and the city-block distances between rows of them."""

import numpy as np

from mcnn.backends.cpu.kernels.vectors import kernel


@kernel
def rank_among(features: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """How many of its (knot, feature) `knots` each of the (case, feature) values exceeds."""
    ranks = np.zeros(features.shape, np.uint8)
    for case in range(len(features)):
        for knot in range(len(knots)):
            for feature in range(features.shape[1]):
                ranks[case, feature] += np.uint8(features[case, feature] > knots[knot, feature])
    return ranks


@kernel
def rank_distances(ranks: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = np.empty((len(ranks), len(others)), np.float32)
    for first in range(0, len(ranks), 8):  # Eight rows share each pass over `others`.
        for other in range(len(others)):
            for case in range(first, min(first + 8, len(ranks))):
                # In 32 bits throughout, LLVM finds the instruction that sums 32 such gaps.
                total = np.int32(0)
                for feature in range(ranks.shape[1]):
                    gap = np.int32(np.int32(ranks[case, feature]) - others[other, feature])
                    total = np.int32(total + abs(gap))
                distances[case, other] = total
    return distances
