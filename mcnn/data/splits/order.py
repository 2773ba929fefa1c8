"""Series that are alike because they are near in time, and blocks of time that keep them together.

A spell is a run of series with one label. Everything here takes series in their order in time.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mcnn.data.splits.dealing import n_groups_with, strata_of

BLOCKS_PER_FOLD = 4  # at most
_SURE = 4.5  # standard errors
_FAINT = 0.15  # a correlation that no longer helps a model much
_REACHES_TO_CUT = 6  # In a shorter spell, much of a block would be like its neighbours.
_LEEWAY = 0.65  # of a block, by which a cut may move
_PLAIN_JUMP = 1.3  # times the median. A smaller one is no reason to move a cut.
_MAX_HALVINGS = 3


class Blocks(NamedTuple):
    codes: np.ndarray
    cuts_drift: bool  # A class had to be cut more finely than its series stay alike.


def has_spells(y: np.ndarray) -> bool:
    """Whether neighbours share labels more than by chance. If not, the order gives none away."""
    if y.dtype.kind == "f" and abs(np.sign(np.diff(y)).sum()) == np.count_nonzero(np.diff(y)):
        return False  # The file was sorted by its targets.
    strata = strata_of(y)
    chance = np.sum((np.bincount(strata) / len(y)) ** 2)
    excess = np.count_nonzero(np.diff(strata) == 0) - chance * (len(y) - 1)
    return bool(excess > 2 * np.sqrt(len(y) * chance * (1 - chance)))


def drift_blocks(traits: np.ndarray, y: np.ndarray, n_folds: int, seed: int) -> Blocks | None:
    """None unless neighbours are more alike than other series of their class.

    A block holds the same part of each class, so that no class is left alone at any time.
    """
    strata = strata_of(y)
    # Real targets change by degrees, so all their series are one spell.
    classes = strata * (y.dtype.kind != "f")
    is_first = np.diff(classes, prepend=-1) != 0
    spells = is_first.cumsum() - 1
    if not (lasting := _lasting_traits(traits, strata, spells)):
        return None
    levels, departures = lasting
    is_long = np.bincount(spells)[spells] >= _REACHES_TO_CUT * _reach(departures, spells)
    n_spells = n_groups_with(classes, spells)
    is_only = (n_spells == 1)[classes]
    n_blocks = n_folds * int(np.clip(np.median(n_spells) / (2 * n_folds), 1, BLOCKS_PER_FOLD))
    can_cut = is_long | (is_only & (y.dtype.kind == "f" or not _runs_on(levels, is_first)))
    jumps = np.r_[0, np.sum(np.diff(departures, axis=0) ** 2, axis=1)]
    # Strangers are 2 apart. Any jump halfway to that will do, so that blocks stay even.
    plain, enough = _PLAIN_JUMP * np.median(jumps) + 1e-9, 1 + np.median(jumps) / 2
    jumps = jumps.clip(plain, max(enough, 1.01 * plain)) * can_cut
    jumps[is_first] = np.inf
    rng, codes = np.random.default_rng(seed), np.empty(len(y), int)
    common = rng.uniform()
    for label in range(classes.max() + 1):
        rows = np.flatnonzero(classes == label)
        # A resample turns the blocks round, and pairs the classes' spells afresh.
        turn = bool(seed) * (common if is_only[rows[0]] else rng.uniform())
        cuts = _cuts(jumps[rows], (np.arange(n_blocks) + turn) * len(rows) / n_blocks, n_blocks)
        codes[rows] = (np.searchsorted(cuts, np.arange(len(rows)), side="right") - 1) % n_blocks
    return Blocks(codes, y.dtype.kind != "f" and bool((can_cut & ~is_long).any()))


def _cuts(jumps: np.ndarray, ideal: np.ndarray, n_blocks: int) -> np.ndarray:
    """At the largest jump nearby, which may end a session; else at the nearest that is allowed."""
    places, sizes = np.r_[np.flatnonzero(jumps), len(jumps)], np.r_[jumps[jumps > 0], np.inf]
    distances = np.abs(places - ideal[:, None])
    is_near = distances < len(jumps) / n_blocks * _LEEWAY
    return np.sort(places[np.lexsort([distances, -np.where(is_near, sizes, 0)])[:, 0]])


def _lasting_traits(
    traits: np.ndarray, strata: np.ndarray, spells: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The traits, and their departures from their class's mean, weighted by how well they last."""
    low, middle, high = np.quantile(traits[:: 1 + len(traits) // 4096], [0.05, 0.5, 0.95], axis=0)
    varies = high - low > 1e-5 * (np.abs(high) + np.abs(low))
    levels = (traits.clip(low, high) - middle)[:, varies] / (high - low)[varies]
    departures = levels.copy()
    for stratum in range(strata.max() + 1):
        if (own := strata == stratum).any():
            departures[own] -= levels[own].mean(axis=0)
    spreads = departures.std(axis=0) + 1e-3
    departures /= spreads
    products = (departures[1:] * departures[:-1])[np.diff(spells) == 0]
    if not products.size:
        return None
    # One trait may drift alone, or a session may show faintly in all.
    evidence = np.c_[products, products.mean(axis=1)]
    scores = evidence.sum(axis=0) / (np.linalg.norm(evidence, axis=0) + 1e-9)
    if scores.max() < _SURE:
        return None
    weights = products.mean(axis=0).clip(min=0) ** 2
    weights /= np.linalg.norm(weights)
    return levels / spreads * weights, departures * weights


def _reach(departures: np.ndarray, spells: np.ndarray) -> int:
    """How far apart two series of a spell must be to be hardly alike."""
    lag, longest = 1, np.bincount(spells).max()
    while lag < longest:
        products = np.einsum("ij,ij->i", departures[lag:], departures[:-lag])
        if products[spells[lag:] == spells[:-lag]].mean() < _FAINT:
            break
        lag += 1 + lag // 4
    return lag


def _runs_on(levels: np.ndarray, is_first: np.ndarray) -> bool:
    """Whether spells differ far less where they meet than on the whole, as under a mere drift."""
    at_changes = overall = 0.0
    for before, after in pairwise(np.split(levels, np.flatnonzero(is_first)[1:])):
        edge = 1 + min(len(before), len(after)) // 10
        at_changes += np.sum((before[-edge:].mean(axis=0) - after[:edge].mean(axis=0)) ** 2)
        overall += np.sum((before.mean(axis=0) - after.mean(axis=0)) ** 2)
    return at_changes < overall / 2


def stream_blocks(y: np.ndarray, can_start: np.ndarray, n_blocks: int, seed: int) -> np.ndarray:
    """Each window's block. Blocks are halved until every class is in two of them."""
    strata, starts = strata_of(y), np.flatnonzero(can_start)
    rng = np.random.default_rng(seed)
    for count in n_blocks * 2 ** np.arange(_MAX_HALVINGS + 1):
        ideal = (np.arange(1, count) + rng.uniform(-0.3, 0.3, count - 1)) * len(y) / count
        cuts = starts[np.searchsorted((starts[1:] + starts[:-1]) / 2, ideal)]
        blocks = np.searchsorted(np.unique(cuts), np.arange(len(y)), side="right")
        if y.dtype.kind == "f" or n_groups_with(strata, blocks).min() > 1:
            return blocks
    return np.cumsum(can_start)
