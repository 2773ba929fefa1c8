"""Pairs of series that are worth comparing, found without trying all pairs."""

from collections.abc import Iterator

import numpy as np

from mcnn.data.splits.views import chunks

_N_NEIGHBOURS = 48
_MAX_PAIRS = 2**25  # that one search for neighbours compares
_MIN_LEAF = 256
_MIN_PROBES, _MAX_PROBES, _ALL_PROBES = 4, 16, 2**15
_N_OWNERS = 4  # of the series whose probes are equal
_N_MATCHES = 6
_MIN_AGREEMENT = 0.5  # of signs, from -1 to 1
_WORD = 64


def neighbours(points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Rows of unit vectors, the nearest rows to each in order, and their correlations.

    A large set is halved again and again across random directions, which seldom parts close pairs.
    """
    rng, parts = np.random.default_rng(0), [np.arange(len(points))]
    leaf = max(_MIN_LEAF, _MAX_PAIRS // len(points))
    while parts:
        rows = parts.pop()
        own = points[rows]
        if len(rows) > leaf:
            heights = own @ rng.standard_normal(own.shape[1], np.float32)
            parts += np.array_split(rows[np.argsort(heights)], 2)
            continue
        count = min(_N_NEIGHBOURS, len(rows) - 1)
        for some in chunks(len(rows), len(rows)):
            unlikeness = -own[some] @ own.T
            np.fill_diagonal(unlikeness[:, some], np.inf)
            nearest = np.argpartition(unlikeness, count - 1)[:, :count]
            found = np.take_along_axis(unlikeness, nearest, axis=1)
            order = np.argsort(found)
            nearest, found = (np.take_along_axis(a, order, axis=1) for a in (nearest, found))
            yield rows[some], rows[nearest], -found


def shared_runs(noise: np.ndarray, stride: int) -> np.ndarray:
    """Rows of two series whose signs agree for a while, and how much later the second would start.

    Of two series that overlap, one starts within the other. So a few runs of signs from each
    series' start are its probes, which are sought all along the others. Signs are `stride` apart.
    """
    n_series, length = noise.shape
    n_probes = int(np.clip(_ALL_PROBES // n_series, _MIN_PROBES, _MAX_PROBES))
    width = min(int(np.log2(n_series * _MIN_PROBES)) + 4, 24)
    # Short series have too few signs to tell them apart, so each point gives several bits.
    depth = next((bits for bits in (1, 2, 4) if bits * length >= 3 * width), 8)
    span, least = -(-width // depth) * stride, np.log(n_series**2 * length)
    is_live = np.abs(noise) > 0
    ends = length - is_live[:, ::-1].argmax(axis=1) - (depth > 1)
    places = is_live.argmax(axis=1)[:, None] + np.arange(n_probes) * max(1, span // stride // 2)
    owners, nth = np.nonzero(places + span <= ends[:, None])
    places, probes = places[owners, nth], np.empty(len(owners), np.uint64)
    for rows in chunks(n_series, length):
        own = slice(*owners.searchsorted([rows.start, rows.stop]))
        probes[own] = _words(noise[rows], stride, depth)[owners[own] - rows.start, places[own]]
    keys = (probes >> (_WORD - width)).astype(int)
    order = np.argsort(keys, kind="stable")
    distinct, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    table = np.full(2**width, -1, np.int32)
    table[distinct] = np.arange(len(distinct))
    table[0], found = -1, []  # A series at rest has this key.
    for rows in chunks(n_series, length):
        words = _words(noise[rows], stride, depth)
        hits = table[words >> (_WORD - width)]
        cases, times = np.nonzero(hits >= 0)
        hits = hits[cases, times]
        which, nth = np.nonzero(counts[hits, None] > np.arange(_N_OWNERS))
        cases, times, probe = cases[which], times[which], order[firsts[hits[which]] + nth]
        one, other = cases + rows.start, owners[probe]
        n_bits = (np.minimum(ends[one] - times, ends[other] - places[probe]) - 1) // stride + 1
        n_bits = (n_bits * depth).clip(1, _WORD)
        unequal = (words[cases, times] ^ probes[probe]) >> (_WORD - n_bits).astype(np.uint64)
        agreement = 1 - 2.0 * np.bitwise_count(unequal) / n_bits
        scores = agreement**2 * n_bits
        kept = (agreement > _MIN_AGREEMENT) & (scores > least) & (one != other)
        pairs = np.c_[one, other, times - places[probe]][kept]
        found.append(_best(pairs, scores[kept]))
    return np.concatenate(found)


def _words(noise: np.ndarray, stride: int, depth: int) -> np.ndarray:
    """For each point, 64 bits that tell of it and of those after it, `depth` bits for each."""
    if depth == 1:
        symbols = noise > 0
    else:  # Like a sign, the angle between two values does not depend on their scale.
        angles = np.arctan2(noise, np.roll(noise, -1, axis=1) + 0.0) + 0.1
        symbols = np.nan_to_num(angles % (2 * np.pi) / (2 * np.pi)) * 2**depth % 2**depth
    words = symbols.astype(np.uint64) << (_WORD - depth)
    for step in (1, 2, 4, 8, 16, 32)[: (_WORD // depth).bit_length() - 1]:
        words[:, : -step * stride] |= words[:, step * stride :] >> (step * depth)
    return words


def _best(pairs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A few partners for each series. Ties go to the smaller shift, which keeps a chain whole."""
    pairs = pairs[np.lexsort([np.abs(pairs[:, 2]), -scores, pairs[:, 0]])]
    pairs = pairs[np.sort(np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_index=True)[1])]
    return pairs[np.arange(len(pairs)) - pairs[:, 0].searchsorted(pairs[:, 0]) < _N_MATCHES]
