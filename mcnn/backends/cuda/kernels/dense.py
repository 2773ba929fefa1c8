"""Convolve a few pooled positions and keep each output's maximum, and the gradients of that.

Features are (member, case, position, in) and weights (member, tap, out, in). A place is a position
at which all the taps fit. `n_in` is no `int`, so that loads can be wide where 16 divides it.
"""

import triton
import triton.language as tl

from mcnn.backends.cuda.kernels.compiling import add_product, kernel


@kernel
def products(
    features: tl.tensor, weight: tl.tensor, sums: tl.tensor,
    n_cases: int, n_positions: int, n_taps: int, n_out: int, n_in: tl.tensor, n_shares: int,
    OUT: tl.constexpr, ROWS: tl.constexpr, DEPTH: tl.constexpr,
) -> None:  # fmt: skip
    """Fill (member, share, case, place, out), where each share is a part of every sum.

    One batch has too few outputs to keep a GPU busy, so several programs share each sum. The grid
    is (row tile, out tile, member * share).
    """
    member, share = (tl.program_id(2) // n_shares).to(tl.int64), tl.program_id(2) % n_shares
    n_places, n_tiles = n_positions - n_taps + 1, tl.cdiv(n_in, DEPTH)
    n_rows, row = n_cases * n_places, tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    o, read = tl.program_id(1) * OUT + tl.arange(0, OUT), tl.minimum(row, n_rows - 1)
    features += ((member * n_cases + read // n_places) * n_positions + read % n_places) * n_in
    weight += (member * n_taps * n_out + tl.minimum(o, n_out - 1)) * n_in
    total, n_jobs = tl.zeros((OUT, ROWS), tl.float32), n_taps * n_tiles
    for job in range(n_jobs * share // n_shares, n_jobs * (share + 1) // n_shares):
        tap, i = job // n_tiles, job % n_tiles * DEPTH + tl.arange(0, DEPTH)[None, :]
        weights = tl.load(weight[:, None] + tap * n_out * n_in + i, i < n_in, 0.0)
        values = tl.load(features[:, None] + tap * n_in + i, i < n_in, 0.0)
        total = add_product(total, weights, values.T)
    to = ((member * n_shares + share) * n_rows + row[None, :]) * n_out + o[:, None]
    tl.store(sums + to, total, (row[None, :] < n_rows) & (o[:, None] < n_out))


@kernel
def keep_best(
    sums: tl.tensor, out: tl.tensor, winners: tl.tensor,
    n_cases: int, n_places: int, n_out: int, n_shares: int, VALUES: tl.constexpr,
) -> None:  # fmt: skip
    """Add up the shares, and keep the best place. The grid is (tile of (case, out), member)."""
    member, n_values = tl.program_id(1).to(tl.int64), n_cases * n_out
    index = tl.program_id(0) * VALUES + tl.arange(0, VALUES)
    exists, each = index < n_values, tl.cast(n_values, tl.int64) * n_places
    sums += member * n_shares * each + index // n_out * n_places * n_out + index % n_out
    best, winner = tl.zeros((VALUES,), tl.float32), tl.zeros((VALUES,), tl.int32)
    for place in range(n_places):
        total = tl.zeros((VALUES,), tl.float32)
        for share in range(n_shares):
            total += tl.load(sums + share * each + place * n_out, exists, 0.0)
        wins = (total > best) | (place == 0)
        best, winner = tl.where(wins, total, best), tl.where(wins, place, winner)
    tl.store(out + member * n_values + index, best, exists)
    tl.store(winners + member * n_values + index, winner, exists)


@kernel
def gradients(
    features: tl.tensor, weight: tl.tensor, upstream: tl.tensor, winners: tl.tensor,
    of_features: tl.tensor, of_weight: tl.tensor,
    n_cases: int, n_positions: int, n_taps: int, n_out: int, n_in: tl.tensor,
    IN: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr,
) -> None:  # fmt: skip
    """Both at once, since neither waits for the other.

    The grid is (tile, in tile, member). The tiles are (position, cases) of the features' gradient,
    and then (tap, outs) of the weight's.
    """
    member, n_places = tl.program_id(2).to(tl.int64), n_positions - n_taps + 1
    i = tl.program_id(1) * IN + tl.arange(0, IN)[:, None]
    first_row, first_weight = member * n_cases * n_positions * n_in, member * n_taps * n_out * n_in
    upstream += member * n_cases * n_out
    winners += member * n_cases * n_out
    total, n_case_tiles = tl.zeros((IN, COLUMNS), tl.float32), tl.cdiv(n_cases, COLUMNS)
    tile = tl.program_id(0) - n_positions * n_case_tiles
    if tile < 0:
        position = tl.program_id(0) // n_case_tiles
        cases = tl.program_id(0) % n_case_tiles * COLUMNS + tl.arange(0, COLUMNS)[None, :]
        first_tap, n_tiles = tl.maximum(position - n_places + 1, 0), tl.cdiv(n_out, DEPTH)
        for job in range(first_tap * n_tiles, tl.minimum(position + 1, n_taps) * n_tiles):
            tap, o = job // n_tiles, job % n_tiles * DEPTH + tl.arange(0, DEPTH)
            at = first_weight + (tap * n_out + o[None, :]) * n_in + i
            weights = tl.load(weight + at, (i < n_in) & (o[None, :] < n_out), 0.0)
            slopes = _won(upstream, winners, cases, o[:, None], position - tap, n_cases, n_out)
            total = add_product(total, weights, slopes)
        to = first_row + (cases * n_positions + position) * n_in + i
        tl.store(of_features + to, total, (i < n_in) & (cases < n_cases))
    else:
        n_tiles = tl.cdiv(n_out, COLUMNS)
        tap, outs = tile // n_tiles, tile % n_tiles * COLUMNS + tl.arange(0, COLUMNS)[None, :]
        for job in range(tl.cdiv(n_cases, DEPTH) * n_places):
            place, case = job % n_places, job // n_places * DEPTH + tl.arange(0, DEPTH)
            at = first_row + (case[None, :] * n_positions + place + tap) * n_in + i
            values = tl.load(features + at, (i < n_in) & (case[None, :] < n_cases), 0.0)
            slopes = _won(upstream, winners, case[:, None], outs, place, n_cases, n_out)
            total = add_product(total, values, slopes)
        to = first_weight + (tap * n_out + outs) * n_in + i
        tl.store(of_weight + to, total, (i < n_in) & (outs < n_out))


@triton.jit
def _won(
    upstream: tl.tensor, winners: tl.tensor, case: tl.tensor, o: tl.tensor, place: tl.tensor,
    n_cases: tl.tensor, n_out: tl.tensor,
) -> tl.tensor:  # fmt: skip
    """The gradient of each (case, out) that `place` won, and zero elsewhere."""
    at, exists = case * n_out + o, (case < n_cases) & (o < n_out)
    has_won = tl.load(winners + at, exists, 0) == place
    return tl.where(has_won, tl.load(upstream + at, exists, 0.0), 0.0)
