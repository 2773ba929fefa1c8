"""Link series that are far more alike than their class explains: copies, blends and overlaps.

A link is a row of two series and how much later the second starts.
"""

import numpy as np

from mcnn.data.splits import views
from mcnn.data.splits.candidates import neighbours, shared_runs

_NO_LINKS = np.empty((0, 3), int)
# A likeness that more of a class has than this share is the class's own.
_FAMILY_SHARE = 1 / 4
_MIN_GAP = 3  # between the squared distances to a series' copies and to the next series
_FALSE_SHARE = 0.02  # of the series that are linked by outline
_ROUNDING = 1e-6  # of a correlation between outlines
_NOISE_FLOOR = 0.004  # Agreement closer than this counts no more, or clean patterns would pass.
_MIN_CAPACITY = 11  # nats
_N_CLASSMATES = 24


def find_links(X: np.ndarray, lengths: np.ndarray, y: np.ndarray) -> np.ndarray:
    if len(X) < 3:
        return _NO_LINKS
    X = X.reshape(len(X), -1, X.shape[-1])
    classes = np.unique(y, return_inverse=True)[1] * (y.dtype.kind != "f")
    largest_family = (np.bincount(classes)[classes] * _FAMILY_SHARE).astype(int)
    by_outline = _by_outline(X, lengths, largest_family)
    return np.concatenate([by_outline, _by_noise(X, classes, largest_family)])


def _by_outline(X: np.ndarray, lengths: np.ndarray, largest_family: np.ndarray) -> np.ndarray:
    """A series' nearest neighbours, where a gap that is no accident parts them from the rest."""
    links, surprises = [_NO_LINKS], np.zeros(len(X))
    for rows, nearest, correlations in neighbours(views.outlines(X, lengths)):
        distances = np.log((1 - correlations).clip(min=_ROUNDING))
        ranks = np.arange(1, nearest.shape[1] - 1, dtype=np.float32)
        if not len(ranks):
            continue
        gaps = np.diff(distances)[:, :-1]
        # Among unrelated points, rank times gap is exponential, with a mean that is large where
        # they vary in few ways. The neighbours beyond the gap tell that mean.
        means = (distances[:, -1:] - distances[:, 1:-1]) / np.log(nearest.shape[1] / (ranks + 1))
        scores = ranks * gaps / (means + 1e-3) - 2 * np.log(ranks)
        scores *= (gaps > np.log(_MIN_GAP)) & (ranks < largest_family[rows, None])
        surprises[rows] = scores.max(axis=1)
        sizes = (scores.argmax(axis=1) + 1) * (surprises[rows] > -np.log(_FALSE_SHARE))
        cases, nth = np.nonzero(np.arange(nearest.shape[1]) < sizes[:, None])
        links.append(np.c_[rows[cases], nearest[cases, nth], np.zeros_like(nth)])
    # Benjamini and Hochberg's rule: where copies are common, a smaller gap is believed.
    ordered = -np.sort(-surprises)
    passes = ordered > -np.log(_FALSE_SHARE * np.arange(1, len(X) + 1) / len(X))
    is_linked = surprises >= ordered[passes].min(initial=np.inf)
    for row in np.flatnonzero(is_linked).tolist():
        is_linked[row] = views.capacity(X[row]).sum() > _MIN_CAPACITY
    found = np.concatenate(links)
    return found[is_linked[found[:, 0]]]


def _by_noise(X: np.ndarray, classes: np.ndarray, largest_family: np.ndarray) -> np.ndarray:
    """Pairs in which one series tells the other's noise better than its past or its class does."""
    channel, noise = views.noise(X)
    usual = _class_agreement(noise, classes)[classes]
    pairs, aligned = [shared_runs(noise)], np.zeros(len(X))
    for rows, nearest, correlations in neighbours(views.unit(views.centred(noise))):
        beyond = largest_family[rows].clip(min=4).clip(max=nearest.shape[1] - 1)
        aligned[rows] = correlations[np.arange(len(rows)), beyond].clip(0, 0.95)
        stands_out = 1 - correlations < (1 - aligned[rows, None]) / 2
        cases, nth = np.nonzero(stands_out[:, :4])
        pairs.append(np.c_[rows[cases], nearest[cases, nth], np.zeros_like(nth)])
    found, links = np.concatenate(pairs), [_NO_LINKS]
    for some in views.chunks(len(found), noise.shape[1]):
        one, other, shifts = found[some].T
        first, second = overlaps(noise, found[some])
        correlations, n_points = _agreement(first, second)
        rivals = np.maximum(usual[one], usual[other])
        rivals = np.maximum(rivals, np.maximum(aligned[one], aligned[other]) * (shifts == 0))
        unexplained = 1 - correlations + _NOISE_FLOOR
        own = (1.5 * views.flatness(noise[one])).clip(1e-9, 1)
        nats = n_points / 2 * np.log(own / (unexplained * (1 + correlations.clip(min=0))))
        nats = np.minimum(nats, views.capacity(overlaps(channel, found[some])[0]))
        # Of all the pairs and shifts that could have been tried, none should pass by chance.
        needed = np.log(len(X) ** 2 * np.where(shifts, 20 * noise.shape[1], 2))
        links.append(found[some][(unexplained < (1 - rivals) / 2) & (nats > needed)])
    return np.concatenate(links)


def overlaps(values: np.ndarray, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each link's two rows side by side, with NaN wherever either has no value."""
    times = np.arange(values.shape[1]) + links[:, 2:]
    first = values[links[:, :1], times % values.shape[1]]
    second = values[links[:, 1]]
    is_missing = (times < 0) | (times >= values.shape[1]) | np.isnan(first + second)
    first[is_missing] = second[is_missing] = np.nan
    return first, second


def _agreement(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' correlations, and how many points each rests on: few, if a spike makes it."""
    products = views.unit(views.centred(first)) * views.unit(views.centred(second))
    n_weighty = 3 * np.abs(products).sum(axis=1) ** 2 / ((products**2).sum(axis=1) + 1e-20)
    n_points = np.minimum(n_weighty, np.isfinite(first).sum(axis=1)) - 3
    return products.sum(axis=1).clip(max=1), n_points.clip(min=0)


def _class_agreement(noise: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each class, the correlation that most pairs of its series reach at their best shift."""
    rng, found = np.random.default_rng(0), []
    for rows in np.split(np.argsort(classes, kind="stable"), np.bincount(classes).cumsum()[:-1]):
        sample = rng.permutation(rows)[:_N_CLASSMATES]
        spectra = np.fft.rfft(views.unit(views.centred(noise[sample])))
        best = np.fft.irfft(spectra * np.roll(spectra, 1, 0).conj(), noise.shape[1]).max(axis=1)
        found.append(np.quantile(best, 0.25) if len(rows) > 1 else 0)
    return np.array(found)
