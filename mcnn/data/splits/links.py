"""Link series that are far more alike than their class explains: copies, blends and overlaps.

A link is a row of two series and how much later the second starts.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mcnn.data.reading import Cuts
from mcnn.data.splits import views
from mcnn.data.splits.candidates import neighbours, shared_runs

NO_LINKS = np.empty((0, 3), int)
_FAMILY_SHARE = 1 / 4  # A likeness that more of a class has is the class's own.
_N_CLASSMATES = 24
_PATTERN_RATIO = 0.2  # of the distance within a class that is one pattern to that between classes
_MIN_CAPACITY = 11  # nats
_ROUNDING = 1e-6  # of a correlation
_SHARED_NOISE = 0.25  # a correlation

_MIN_GAP = 2  # between the squared distances to a series' copies and to the next series
_FALSE_SHARE = 0.02  # of the series that are linked by outline
_BLEND_GAP = 1000
_MIN_BLENDS = 0.1  # Fewer than this share are accidents.

_NOISE_FLOOR = 0.004  # Closer agreement counts no more, or clean patterns would pass.
_SURE = 0.95  # a correlation of noise
_FINE, _COARSE = (1, 0.5), (2, 0.75)  # points from one free sign to the next; least correlation
_MANY_POINTS = 40
_SMOOTHING = 3  # points. Resampling and jitter spoil the finest noise, and spare the coarser.


class Links(NamedTuple):
    sure: np.ndarray
    likely: np.ndarray  # Reason enough to deal series together, but not to leave any out.


def find_links(X: np.ndarray, lengths: np.ndarray, y: np.ndarray) -> Links:
    if len(X) < 4:
        return Links(NO_LINKS, NO_LINKS)
    X = X.reshape(len(X), -1, X.shape[-1])
    classes = np.unique(y, return_inverse=True)[1] * (y.dtype.kind != "f")
    family = (np.bincount(classes)[classes] * _FAMILY_SHARE).astype(int)
    channel, noise = views.noise(X)
    flatness = np.concatenate([views.flatness(noise[rows]) for rows in views.chunks(*noise.shape)])
    by_chance = np.sqrt(2.5 * np.log(noise.shape[1]) / noise.shape[1])  # at the best of all shifts
    usual = (_likeness(noise, classes)[0, classes] - by_chance) / (1 - by_chance)
    fine, strengths = _by_noise(channel, noise, flatness, usual, family, _FINE)
    noise = views.smoothed(noise, _SMOOTHING)
    coarse, _ = _by_noise(channel, noise, flatness, usual, family, _COARSE)
    # A made-up class is often one pattern, repeated or shifted. That is what there is to learn.
    within, between = _likeness(channel, classes)
    varies = (1 - within >= _PATTERN_RATIO * (1 - between))[classes]
    outline = _by_outline(X, lengths, family)
    is_sure = (strengths > _SURE) & (usual < _SHARED_NOISE)[fine[:, 0]]
    is_sure |= (strengths > 1 - _NOISE_FLOOR / 10) & varies[fine[:, 0]]
    sure = np.concatenate([fine[is_sure], outline[varies[outline[:, 0]]]])
    likely = np.concatenate([fine[~is_sure], coarse])
    if not len(likely := likely[varies[likely[:, 0]]]):
        return Links(sure, NO_LINKS)
    # Looser likenesses that chain up much of a class are the class's own.
    recordings = placed(np.concatenate([sure, likely]), lengths).recordings
    is_family = np.bincount(recordings)[recordings] <= family
    return Links(sure, likely[is_family[likely[:, 0]]])


def placed(links: np.ndarray, lengths: np.ndarray) -> Cuts:
    """Each series' place in the recordings that they could have been cut from, laid end to end."""
    partners = defaultdict(list)
    for one, other, shift in links.tolist():
        partners[one].append((other, shift))
        partners[other].append((one, -shift))
    firsts, offsets = list(range(len(lengths))), [0] * len(lengths)
    for first in sorted(partners):
        members = [first] if firsts[first] == first else []
        for one in members:
            for other, shift in partners[one]:
                if firsts[other] != first:
                    firsts[other], offsets[other] = first, offsets[one] + shift
                    members.append(other)
    recordings = np.unique(firsts, return_inverse=True)[1]
    stride = np.ptp(offsets) + lengths.max()
    return Cuts(recordings, recordings * stride + offsets, lengths)


def _by_outline(X: np.ndarray, lengths: np.ndarray, family: np.ndarray) -> np.ndarray:
    """A series' nearest neighbours, where a gap that is no accident parts them from the rest."""
    outlines, sketches = views.outlines(X, lengths)
    copies, blends, surprises = [NO_LINKS], [NO_LINKS], np.zeros(len(X))
    for rows, nearest, correlations in neighbours(outlines):
        surprises[rows], sizes = _gaps(correlations, family[rows])
        copies.append(_links(rows, nearest, np.arange(nearest.shape[1]) < sizes[:, None]))
        blends.append(_links(rows, nearest, _are_blended(sketches[rows], sketches[nearest])))
    # Benjamini and Hochberg's rule: where copies are common, a smaller gap is believed.
    ordered = -np.sort(-surprises)
    passes = ordered > -np.log(_FALSE_SHARE * np.arange(1, len(X) + 1) / len(X))
    found, blended = np.concatenate(copies), np.concatenate(blends)
    found = found[surprises[found[:, 0]] >= ordered[passes].min(initial=np.inf)]
    if len(np.unique(blended[:, 0])) > _MIN_BLENDS * len(X):
        found = np.concatenate([found, blended])
    rows, holds_enough = np.unique(found[:, 0]), np.zeros(len(X), bool)
    for some in views.chunks(len(rows), X[0].size):
        holds_enough[rows[some]] = views.capacity(X[rows[some]]).sum(axis=1) > _MIN_CAPACITY
    return found[holds_enough[found[:, 0]]]


def _links(rows: np.ndarray, nearest: np.ndarray, is_chosen: np.ndarray) -> np.ndarray:
    cases, nth = np.nonzero(is_chosen)
    return np.c_[rows[cases], nearest[cases, nth], np.zeros_like(nth)]


def _gaps(correlations: np.ndarray, family: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each series' most surprising gap, as minus the log of its chance, and how many lie within."""
    distances = np.log((1 - correlations).clip(min=_ROUNDING))
    ranks = np.arange(1, distances.shape[1] - 1, dtype=np.float32)
    gaps = np.diff(distances)[:, :-1]
    # Among unrelated points, rank times gap is exponential, with a mean that is large where they
    # vary in few ways. The gaps beyond tell that mean, as surely as they are many.
    last = (3 * family[:, None]).clip(3, distances.shape[1]) - 1
    sums = np.cumsum(np.diff(distances) * np.arange(1, distances.shape[1]), axis=1)
    beyond = (np.take_along_axis(sums, last - 1, axis=1) - sums[:, :-1]).clip(min=1e-3)
    scores = (last - ranks) * np.log1p(ranks * gaps / beyond) - 2 * np.log(ranks)
    scores *= (gaps > np.log(_MIN_GAP)) & (ranks < family[:, None])
    surprises = scores.max(axis=1)
    return surprises, (scores.argmax(axis=1) + 1) * (surprises > -np.log(_FALSE_SHARE))


def _are_blended(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which neighbours make up a series exactly with the nearest one, where most do not."""
    products = others @ np.stack([own, others[:, 0]], axis=2)
    with_own, with_nearest = products[..., 0], products[..., 1]
    left = 1 - with_own[:, :1] ** 2
    explained = (with_own - with_own[:, :1] * with_nearest) ** 2 / (1 - with_nearest**2 + 1e-12)
    residues = (left - explained).clip(min=1e-10)
    is_exact = residues * _BLEND_GAP < np.quantile(residues, 0.1, axis=1, keepdims=True)
    is_exact[:, 0] = is_exact.any(axis=1)
    return is_exact


def _by_noise(
    channel: np.ndarray,
    noise: np.ndarray,
    flatness: np.ndarray,
    usual: np.ndarray,
    family: np.ndarray,
    grain: tuple[int, float],
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs in which one series tells the other's noise better than its past or its class does.

    Their correlations come second.
    """
    stride, least = grain
    rivals, pairs = usual.copy(), [shared_runs(noise, stride)]
    for rows, nearest, correlations in neighbours(views.unit(views.centred(noise))):
        beyond = family[rows].clip(min=4).clip(max=nearest.shape[1] - 1)
        common = correlations[np.arange(len(rows)), beyond].clip(0, _SURE)
        rivals[rows] = np.maximum(usual[rows], common)
        stands_out = correlations[:, :4] > np.maximum(least, (1 + rivals[rows, None]) / 2)
        pairs.append(_links(rows, nearest, stands_out))
    found = np.concatenate(pairs)
    strengths = np.zeros(len(found))
    for some in views.chunks(len(found), noise.shape[1]):
        ends, shifts = found[some, :2], found[some, 2]
        correlations, n_points = _agreement(*overlaps(noise, found[some]))
        unexplained = 1 - correlations + _NOISE_FLOOR
        own = (1.5 * flatness[ends].min(axis=1)).clip(1e-9, 1)
        nats = n_points / 2 * np.log(own / (unexplained * (1 + correlations.clip(min=0))))
        nats[(correlations > 1 - _ROUNDING) & (n_points > 0)] = np.inf
        nats = np.minimum(nats, views.capacity(overlaps(channel, found[some])[0]))
        # Of all the pairs and shifts that could have been tried, none should pass by chance.
        needed = np.log(len(noise) ** 2 * np.where(shifts, 20 * noise.shape[1], 2))
        stands_out = unexplained < (1 - rivals[ends].max(axis=1)) / 2
        strengths[some] = correlations * (stands_out & (nats > needed))
    return found[strengths > least], strengths[strengths > least]


def overlaps(values: np.ndarray, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each link's two rows side by side, with NaN wherever either has no value."""
    times = np.arange(values.shape[1]) + links[:, 2:]
    first = values[links[:, :1], times % values.shape[1]]
    second = values[links[:, 1]]
    is_missing = (times < 0) | (times >= values.shape[1]) | np.isnan(first + second)
    return np.where(is_missing, np.nan, first), np.where(is_missing, np.nan, second)


def _agreement(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' correlations, and how many free points each rests on: few, for spikes or tones."""
    n_points = np.isfinite(first).sum(axis=1)
    products = np.abs(views.unit(views.centred(first)) * views.unit(views.centred(second)))
    n_weighty = 4 * products.sum(axis=1) ** 2 / ((products**2).sum(axis=1) + 1e-20)
    # Noise is everywhere. What agrees in one short stretch is a shape.
    n_weighty *= n_weighty > np.minimum(n_points / 2, _MANY_POINTS)
    first, second = views.unit(views.tamed(first)), views.unit(views.tamed(second))
    correlations = np.einsum("nt,nt->n", first, second).clip(max=1)
    # Bartlett's formula, corrected for the likeness of the two periodograms.
    coinciding = np.mean(np.abs(np.fft.rfft(first) * np.fft.rfft(second)) ** 2, axis=1)
    n_free = n_points * (1 + correlations**2) / (coinciding + 1e-20)
    return correlations, (np.min([n_points, n_weighty, n_free], axis=0) - 3).clip(min=0)


def _likeness(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each class, the correlation that most of its pairs reach, and that with other classes."""
    found = np.zeros((2, classes.max() + 1))
    drawn = np.random.default_rng(0).permutation(len(classes))
    for label in np.flatnonzero(np.bincount(classes) > 1).tolist():
        is_own = classes[drawn] == label
        own = values[drawn[is_own][:_N_CLASSMATES]]
        strangers = values[np.resize(drawn if is_own.all() else drawn[~is_own], len(own))]
        found[0, label] = np.quantile(_best_correlations(own, np.roll(own, 1, axis=0)), 0.25)
        found[1, label] = np.median(_best_correlations(own, np.roll(strangers, 1, axis=0)))
    return found


def _best_correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each pair of rows, at any shift that leaves half of them side by side."""
    length = first.shape[1]
    shifts = np.arange(-(length // 2), length // 2 + 1)

    def sums(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        spectra = [np.fft.rfft(part.astype(float), 2 * length) for part in (one, other)]
        return np.fft.irfft(spectra[0] * spectra[1].conj())[..., shifts]

    first, second = (views.unit(views.centred(part)) for part in (first, second))
    ones = np.ones(length)
    counts, left, right = length - np.abs(shifts), sums(first, ones), sums(ones, second)
    spreads = sums(first**2, ones) - left**2 / counts, sums(ones, second**2) - right**2 / counts
    # Quiet ends that happen to match say nothing of the rows.
    scales = np.sqrt(np.prod(np.clip(spreads, 0.1, None), axis=0))
    return ((sums(first, second) - left * right / counts) / scales).max(axis=1)
