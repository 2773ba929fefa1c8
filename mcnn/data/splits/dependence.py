"""Series that share values: copies, and windows that were cut with an overlap.

On both sides of a split, they let a model score by memory.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mcnn.data.splits.dealing import n_groups_with, strata_of, time_blocks
from mcnn.data.windows import Cuts

BLOCK = "block of time"
# Unrelated series can agree on fewer different values than this, as two at rest do.
_MIN_DISTINCT = 8
# Whole series that agree on so many changes are copies, however few their values.
_MIN_CHANGES = 16
_LONGEST_PROBE = 32
_N_TRIES = 2  # of the other series' probes that a series holds
_CHUNK_VALUES = 2**18
_MIXER = 0x9E3779B97F4A7C15  # It is odd, so its powers can be divided out modulo 2**64.
# Fewer repeats than this share hardly sway a choice between models.
_COMMON_SHARE = 0.3
_BLOCKS_PER_FOLD = 4


def find_overlaps(X: np.ndarray, lengths: np.ndarray, y: np.ndarray) -> Cuts | None:
    """Each series' place in the recordings that they could have been cut from, laid end to end.

    None if no two share values, or if each class is one pattern without noise, as in made-up data.
    """
    X, links = X.reshape(len(X), -1, X.shape[-1]), defaultdict(list)
    for one, other, shift in _suspects(X, lengths):
        if _agree(X[one, :, : lengths[one]], X[other, :, : lengths[other]], shift):
            links[one].append((other, shift))
            links[other].append((one, -shift))
    if not links:
        return None
    recordings, starts, end = np.full(len(X), -1), np.zeros(len(X), int), 0
    for first in range(len(X)):
        if recordings[first] >= 0:
            continue
        recordings[first], members = first, [first]
        for one in members:
            for other, shift in links.get(one, ()):
                if recordings[other] < 0:
                    recordings[other], starts[other] = first, starts[one] + shift
                    members.append(other)
        starts[members] += end - starts[members].min()
        end = (starts[members] + lengths[members]).max()
    cuts = Cuts(np.unique(recordings, return_inverse=True)[1], starts, lengths)
    is_made_up = y.dtype.kind != "f" and all(_is_one_pattern(cuts, y == c) for c in np.unique(y))
    return None if is_made_up else cuts


def found_groups(X: np.ndarray, lengths: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """For a model's inner folds, where the caller gave no groups."""
    cuts = find_overlaps(X, lengths, y)
    return groups_of(cuts, y)[0] if cuts and are_common(cuts) else None


def _is_one_pattern(cuts: Cuts, rows: np.ndarray) -> bool:
    """Whether all are copies or shifts of one series, so that none could be held out."""
    recordings, starts, lengths = (part[rows] for part in cuts)
    return bool(np.ptp(recordings) == 0 and np.ptp(starts) < 2 * lengths.max())


def overlap_any(cuts: Cuts, rows: np.ndarray) -> np.ndarray:
    """For each series, whether it shares a point with one of `rows`."""
    ends = cuts.starts + cuts.lengths
    n_begun = np.sort(cuts.starts[rows]).searchsorted(ends)
    return n_begun > np.sort(ends[rows]).searchsorted(cuts.starts, side="right")


def are_common(cuts: Cuts) -> bool:
    return bool(cuts.recordings.max() + 1 <= (1 - _COMMON_SHARE) * len(cuts.recordings))


def blocks_of(cuts: Cuts, y: np.ndarray, n_blocks: int) -> np.ndarray:
    """`time_blocks`, for series in any order."""
    _, firsts, places = np.unique(cuts.starts, return_index=True, return_inverse=True)
    return time_blocks(y[firsts], n_blocks)[places]


def groups_of(cuts: Cuts, y: np.ndarray, n_folds: int = 5) -> tuple[np.ndarray, str]:
    """Each series' group, and what the groups are.

    They are the recordings or, where those cannot be dealt, blocks small enough for inner folds.
    """
    distinct = np.unique(cuts.starts, return_index=True)[1]  # Copies cannot be parted.
    recordings, strata = cuts.recordings[distinct], strata_of(y[distinct])
    overfills = np.bincount(recordings).max() > max(1, len(distinct) / n_folds)
    is_alone = n_groups_with(strata, recordings)[strata] == 1
    if overfills or is_alone.mean() > 0.5:
        return blocks_of(cuts, y, _BLOCKS_PER_FOLD * n_folds), BLOCK
    return cuts.recordings, "recording"


def _suspects(X: np.ndarray, lengths: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Two series, and how much later the second would start.

    Each series has a probe, a short run from its first change on, which is sought in the others.
    """
    import pandas as pd  # It is slow to import, and planning a sweep does without it.

    width = int(np.clip(np.median(lengths) // 4, _MIN_DISTINCT, _LONGEST_PROBE))
    width = min(width, X.shape[2])
    chunks = np.array_split(np.arange(len(X)), min(len(X), 1 + X.size // _CHUNK_VALUES))
    offsets, probes, wholes = np.empty(len(X), int), *np.empty((2, len(X)), np.uint64)
    for rows in chunks:
        points = _point_hashes(X[rows])
        wholes[rows] = _run_hashes(points, X.shape[2])[:, 0]
        first_change = (points != points[:, :1]).argmax(axis=1)
        offsets[rows] = np.minimum(first_change - 1, lengths[rows] - width).clip(min=0)
        runs = np.take_along_axis(points, offsets[rows, None] + np.arange(width), axis=1)
        probes[rows] = _run_hashes(runs, width)[:, 0]
    _, originals, kinds = np.unique(wholes, return_index=True, return_inverse=True)
    for copy in np.setdiff1d(np.arange(len(X)), originals).tolist():
        yield int(originals[kinds[copy]]), copy, 0
    distinct, owners = np.unique(probes, return_index=True)
    index = pd.Index(distinct)
    for rows in chunks:
        runs = _run_hashes(_point_hashes(X[rows]), width)
        found = index.get_indexer(runs.ravel()).reshape(runs.shape)
        cases, times = np.nonzero((found >= 0) & (owners[found] != rows[:, None]))
        kept = np.arange(len(cases)) - cases.searchsorted(cases) < _N_TRIES
        others = owners[found[cases[kept], times[kept]]]
        shifts = times[kept] - offsets[others]
        yield from zip(rows[cases[kept]].tolist(), others.tolist(), shifts.tolist(), strict=True)


def _point_hashes(X: np.ndarray) -> np.ndarray:
    hashes = np.zeros(X.shape[::2], np.uint64)
    for bits in np.add(X, 0, dtype=float).view(np.uint64).swapaxes(0, 1):
        # Round numbers differ only in their high bits, which a product would shift out.
        hashes = hashes * np.uint64(_MIXER) + (bits ^ (bits >> np.uint64(32)))
    return hashes


def _run_hashes(points: np.ndarray, width: int) -> np.ndarray:
    """Of the `width` points from each one on (Rabin and Karp's rolling hash)."""
    powers, inverses = (
        np.full(points.shape[1], factor, np.uint64).cumprod()
        for factor in (_MIXER, pow(_MIXER, -1, 2**64))
    )
    sums = np.zeros((len(points), points.shape[1] + 1), np.uint64)
    np.cumsum(points * powers, axis=1, out=sums[:, 1:])
    return (sums[:, width:] - sums[:, :-width]) * inverses[: points.shape[1] - width + 1]


def _agree(one: np.ndarray, other: np.ndarray, shift: int) -> bool:
    """Whether they are the same wherever both have points, and that is no coincidence."""
    one, other = one[:, max(shift, 0) :], other[:, max(-shift, 0) :]
    shared = one[:, : other.shape[1]]
    if not np.array_equal(shared, other[:, : one.shape[1]], equal_nan=True):
        return False
    if shift == 0 and np.count_nonzero(np.abs(np.diff(shared)) > 0) >= _MIN_CHANGES:
        return True
    return len(np.unique(shared)) >= _MIN_DISTINCT
