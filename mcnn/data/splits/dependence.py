"""Which series depend on each other, and the groups that keep them on one side of a split.

Declared units come first. Links join series into recordings, and time joins those into blocks.
"""

from typing import NamedTuple

import numpy as np

from mcnn.data.reading import Cuts
from mcnn.data.splits import order, views
from mcnn.data.splits.links import NO_LINKS, Links, find_links, overlaps, placed

BLOCK, RECORDING = "block of time", "recording"
# Fewer repeats than this share hardly sway a choice between models.
_COMMON_SHARE = 0.3
_WINDOWS_PER_BLOCK = 10  # end to end. Each border costs training up to two.
_N_INNER_FOLDS = 5
_N_FIRST_POINTS = 8


class Dependence(NamedTuple):
    groups: np.ndarray | None = None  # to deal whole
    split_by: str | None = None  # what they are; None if nearly all are single series
    links: np.ndarray = NO_LINKS
    cuts: Cuts | None = None  # if the windows of different groups overlap
    n_linked: int = 0  # series that their links put in a group
    cuts_drift: bool = False  # as in `order.Blocks`

    def describe(self) -> str:
        """What was found, as clauses to append to a description."""
        caveat = "; series drift within a class's only spell, which may flatter the error"
        copies = f"; {self.n_linked} series are copies or overlap"
        return copies * bool(self.n_linked) + caveat * self.cuts_drift

    def touching(self, rows: np.ndarray, n_series: int) -> np.ndarray:
        """For each series, whether it is one of `rows`, is linked to one or overlaps one."""
        found = np.zeros(n_series, bool)
        found[rows] = True
        found[self.links[found[self.links[:, :2]].any(axis=1), :2]] = True
        if self.cuts:
            starts, ends = self.cuts.starts, self.cuts.starts + self.cuts.lengths
            n_begun = np.sort(starts[rows]).searchsorted(ends)
            found |= n_begun > np.sort(ends[rows]).searchsorted(starts, side="right")
        return found


def find_dependence(
    X: np.ndarray,
    lengths: np.ndarray,
    y: np.ndarray,
    declared: Dependence,
    sequence: np.ndarray | None,
    n_folds: int,
    seed: int,
) -> Dependence:
    """Add what the values show to what the file declares."""
    X = X.reshape(len(X), -1, X.shape[-1])
    links = find_links(X, lengths, y)
    found = declared._replace(links=links.sure)
    if declared.groups is None:
        found = _joined(links, lengths, y, n_folds, seed, whole_spells=True)
    if found.split_by not in (None, RECORDING):
        return found
    places = _places(declared.groups, sequence, len(y))
    if not (blocks := _drift_blocks(X, lengths, y, places, n_folds, seed)):
        return found
    codes = blocks.codes[places]
    if found.groups is not None:  # Each goes where its middle series does.
        _, groups, counts = np.unique(found.groups, return_inverse=True, return_counts=True)
        codes = codes[np.lexsort([places, groups])[counts.cumsum() - 1 - counts // 2]][groups]
    # Found recordings are reason enough for neighbours to be alike.
    warns = blocks.cuts_drift and not (found.split_by and declared.groups is None)
    return found._replace(groups=codes, split_by=BLOCK, cuts_drift=warns)


def found_groups(X: np.ndarray, lengths: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """For a model's inner folds, where the caller gave no groups.

    Only equal values count here, so that no judgement of likeness sways a benchmark's results.
    """
    X = X.reshape(len(X), -1, X.shape[-1])
    if not _has_repeats(X, lengths):
        return None
    X = np.where(np.arange(X.shape[2]) < lengths[:, None, None], X, np.nan)
    links = find_links(X, lengths, y).sure
    is_equal = np.ones(len(links), bool)
    for some in views.chunks(len(links), X.shape[2]):
        for channel in X.swapaxes(0, 1):
            is_equal[some] &= ~(np.abs(np.subtract(*overlaps(channel, links[some]))) > 0).any(1)
    equal = Links(links[is_equal], NO_LINKS)
    found = _joined(equal, lengths, y, _N_INNER_FOLDS, 0, whole_spells=False)
    return found.groups if found.split_by else None


def _has_repeats(X: np.ndarray, lengths: np.ndarray) -> bool:
    """A quick test that most data fails: whether many series' first points recur anywhere."""
    width = min(_N_FIRST_POINTS, lengths.min())
    points, runs = np.zeros(X.shape[::2]), np.zeros((len(X), X.shape[2] - width + 1))
    for channel in X.swapaxes(0, 1):
        points += channel
    for start in range(width):
        runs += np.log(start + np.pi) * points[:, start : start + runs.shape[1]]
    ordered = np.sort(runs[np.arange(runs.shape[1]) <= lengths[:, None] - width])
    counts = ordered.searchsorted(runs[:, 0], side="right") - ordered.searchsorted(runs[:, 0])
    return bool(np.mean(counts > 1) >= _COMMON_SHARE)


def stream(cuts: Cuts, y: np.ndarray, n_folds: int, seed: int, whole_spells: bool) -> Dependence:
    """Blocks of time, for windows whose recordings are too few to be dealt."""
    _, firsts, places = np.unique(cuts.starts, return_index=True, return_inverse=True)
    can_start = np.ones(len(firsts), bool)
    if whole_spells and y.dtype.kind != "f":
        labels, recordings = y[firsts], cuts.recordings[firsts]
        can_start[1:] = (labels[1:] != labels[:-1]) | (recordings[1:] != recordings[:-1])
    span = np.diff(cuts.starts[firsts]).clip(max=cuts.lengths.max()).sum() / cuts.lengths.max()
    n_blocks = int(np.clip(span / _WINDOWS_PER_BLOCK, n_folds, order.BLOCKS_PER_FOLD * n_folds))
    blocks = order.stream_blocks(y[firsts], can_start, n_blocks, seed)
    return Dependence(blocks[places], BLOCK, cuts=cuts)


def _joined(
    links: Links, lengths: np.ndarray, y: np.ndarray, n_folds: int, seed: int, whole_spells: bool
) -> Dependence:
    """The recordings that the links make or, where one would overfill a fold, blocks of them."""
    cuts = placed(np.concatenate(links), lengths)
    is_common = cuts.recordings.max() + 1 <= (1 - _COMMON_SHARE) * len(y)
    cuts = cuts if is_common else placed(links.sure, lengths)
    n_linked = int(np.sum(np.bincount(cuts.recordings)[cuts.recordings] > 1))
    if not n_linked:
        return Dependence()
    found = Dependence(cuts.recordings, RECORDING if is_common else None)
    distinct = np.unique(cuts.starts, return_index=True)[1]  # Copies cannot be parted.
    if is_common and np.bincount(cuts.recordings[distinct]).max() > max(1, len(distinct) / n_folds):
        found = stream(cuts, y, n_folds, seed, whole_spells)
    return found._replace(links=links.sure, n_linked=n_linked)


def _places(groups: np.ndarray | None, sequence: np.ndarray | None, n_series: int) -> np.ndarray:
    """For each series, its group's place in time, as 0, 1, 2, ..."""
    rows = np.arange(n_series) if sequence is None else np.argsort(sequence, kind="stable")
    in_order = rows if groups is None else groups[rows]
    _, firsts, codes = np.unique(in_order, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes][np.argsort(rows)]


def _drift_blocks(
    X: np.ndarray, lengths: np.ndarray, y: np.ndarray, places: np.ndarray, n_folds: int, seed: int
) -> order.Blocks | None:
    """The block of each place, if the order of the places could give their labels away."""
    rows, counts = np.argsort(places, kind="stable"), np.bincount(places)
    firsts = counts.cumsum() - counts
    labels = y[rows[firsts]]
    have_own_labels = y.dtype.kind == "f" or np.mean(labels[places] == y) > 0.9
    if not (have_own_labels and order.has_spells(labels)):
        return None
    traits = views.traits(X, lengths)[rows]
    if len(counts) < len(y):
        traits = np.add.reduceat(traits, firsts) / counts[:, None]
    return order.drift_blocks(traits, labels, n_folds, seed)
