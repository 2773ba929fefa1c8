"""Find the channels that matter, where most of them do not."""

from functools import partial

import numpy as np

from mcnn.models.plus import recipe
from mcnn.models.plus.ridge import Cases, Ridge
from mcnn.models.plus.threads import in_threads
from mcnn.models.plus.views import intervals


def telling_channels(series: np.ndarray, cases: Cases) -> np.ndarray | None:
    """Each channel's share of what summaries of single channels predict, if a few have it all."""
    n_channels = series.shape[1]
    if n_channels == 1:
        return None
    jobs = [partial(_evidence, series[:, n : n + 1], cases) for n in range(n_channels)]
    # The best of that many idle channels would reach about this by luck.
    merits = np.maximum(np.array(in_threads(jobs)) - np.sqrt(2 * np.log(n_channels)), 0)
    if not merits.any():
        return None
    shares = merits / merits.sum()
    return shares if 1 / np.square(shares).sum() <= recipe.FEW_CHANNELS * n_channels else None


def _evidence(channel: np.ndarray, cases: Cases) -> float:
    """How far held-out scores agree with the targets, in standard errors."""
    features = intervals(channel, recipe.N_SCREENED_INTERVALS)[:, 0]
    [fit] = Ridge(features, cases, recipe.DAMPING).solve([recipe.SCREENING_PENALTY])
    agreement = cases.weights * (fit.held_out * cases.targets).sum(axis=1)
    return float(agreement.sum() / (np.linalg.norm(agreement) or 1))
