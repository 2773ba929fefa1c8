"""Which series depend on each other, and the groups that keep them on one side of a split.

Declared units come first. Links join series into recordings, and time joins those into blocks.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mcnn.data.splits import order, views
from mcnn.data.splits.links import find_links, overlaps
from mcnn.data.windows import Cuts

BLOCK, RECORDING = "block of time", "recording"
# Fewer repeats than this share hardly sway a choice between models.
_COMMON_SHARE = 0.3
_BLOCKS_PER_FOLD = 4
_WINDOWS_PER_BLOCK = 10  # end to end. Each border costs training up to two.
_N_INNER_FOLDS = 5


class Dependence(NamedTuple):
    groups: np.ndarray | None = None  # to deal whole
    split_by: str | None = None  # what they are; None if nearly all are single series
    links: np.ndarray = np.empty((0, 3), int)
    cuts: Cuts | None = None  # if the windows of different groups overlap
    caveat: str = ""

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
    found = declared._replace(links=links)
    if declared.groups is None:
        found = _joined(links, lengths, y, n_folds, seed, whole_spells=True)
    if found.split_by not in (None, RECORDING):
        return found
    return _with_drift(found, X, lengths, y, sequence, n_folds, seed)


def found_groups(X: np.ndarray, lengths: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """For a model's inner folds, where the caller gave no groups.

    Only equal values count here, so that no judgement of likeness sways a benchmark's results.
    """
    X = X.reshape(len(X), -1, X.shape[-1])
    if not _has_repeats(X, lengths):
        return None
    X = np.where(np.arange(X.shape[2]) < lengths[:, None, None], X, np.nan)
    links = find_links(X, lengths, y)
    is_equal = np.ones(len(links), bool)
    for some in views.chunks(len(links), X.shape[2]):
        for channel in X.swapaxes(0, 1):
            is_equal[some] &= ~(np.abs(np.subtract(*overlaps(channel, links[some]))) > 0).any(1)
    found = _joined(links[is_equal], lengths, y, _N_INNER_FOLDS, 0, whole_spells=False)
    return found.groups if found.split_by else None


def _has_repeats(X: np.ndarray, lengths: np.ndarray) -> bool:
    """A quick test that most data fails: whether many series' first points recur anywhere."""
    if X.shape[2] < 2:
        return False
    runs = np.einsum("nct,c->nt", X, np.sqrt(np.arange(X.shape[1]) + 2.0))
    runs = runs[:, 1:] + np.pi * runs[:, :-1]
    ordered = np.sort(runs[np.arange(runs.shape[1]) < lengths[:, None] - 1])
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
    n_blocks = int(np.clip(span / _WINDOWS_PER_BLOCK, n_folds, _BLOCKS_PER_FOLD * n_folds))
    blocks = order.stream_blocks(y[firsts], can_start, n_blocks, seed)
    return Dependence(blocks[places], BLOCK, cuts=cuts)


def _joined(
    links: np.ndarray,
    lengths: np.ndarray,
    y: np.ndarray,
    n_folds: int,
    seed: int,
    whole_spells: bool,
) -> Dependence:
    if not len(links):
        return Dependence()
    cuts = _placed(links, lengths)
    if cuts.recordings.max() + 1 > (1 - _COMMON_SHARE) * len(y):
        return Dependence(cuts.recordings, None, links)
    distinct = np.unique(cuts.starts, return_index=True)[1]  # Copies cannot be parted.
    if np.bincount(cuts.recordings[distinct]).max() > max(1, len(distinct) / n_folds):
        return stream(cuts, y, n_folds, seed, whole_spells)._replace(links=links)
    return Dependence(cuts.recordings, RECORDING, links)


def _placed(links: np.ndarray, lengths: np.ndarray) -> Cuts:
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


def _with_drift(
    found: Dependence,
    X: np.ndarray,
    lengths: np.ndarray,
    y: np.ndarray,
    sequence: np.ndarray | None,
    n_folds: int,
    seed: int,
) -> Dependence:
    """Join groups that follow each other into blocks, if their order could give labels away."""
    rows = np.arange(len(y)) if sequence is None else np.argsort(sequence, kind="stable")
    groups = rows if found.groups is None else found.groups[rows]
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    places = np.empty(len(y), int)
    places[rows] = np.argsort(np.argsort(firsts))[codes]
    labels = y[rows[np.sort(firsts)]]
    has_own_label = y.dtype.kind == "f" or np.mean(labels[places] == y) > 0.9
    if not has_own_label or not order.has_spells(labels):
        return found
    counts = np.bincount(places)
    traits = views.traits(X, lengths)[np.argsort(places, kind="stable")]
    if len(counts) < len(y):
        traits = np.add.reduceat(traits, counts.cumsum() - counts) / counts[:, None]
    if not (blocks := order.drift_blocks(traits, labels, n_folds, seed)):
        return found
    caveat = "series drift within a class's only spell, which may flatter the error"
    return Dependence(blocks.codes[places], BLOCK, found.links, None, caveat * blocks.cuts_drift)
