"""From the heads' stacked scores to probabilities."""

import numpy as np
from scipy.special import log_softmax

_SHARPNESSES = np.geomspace(1, 64, 25)
# Decides when there is next to no evidence.
_SHARPNESS_LOG_PRIOR = -np.square(np.log(_SHARPNESSES / 8)) / 2


def calibrate(held_out: np.ndarray, one_hot: np.ndarray) -> float:
    """The factor on (case, class) scores whose softmax has the least cross-entropy."""
    n_cases, n_classes = one_hot.shape
    # As in Platt scaling, a few series without a mistake are no proof of certainty.
    doubt = 1 / (n_cases + 2)
    softened = (1 - doubt) * one_hot + doubt / n_classes
    fits = [(softened * log_softmax(factor * held_out, axis=1)).sum() for factor in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmax(_SHARPNESS_LOG_PRIOR + fits)])
