"""The local stage, with every branch in one launch.

The banks lie end to end in `banks`. The convolution reads them as `filters`, which is
(member, branch, filter, depth): a filter's folded taps, channel after channel, and then zeros.
`table` holds a row of sizes for each branch, and then the moving averages' windows.
"""

import triton
import triton.language as tl

from mcnn.backends.cuda.kernels.compiling import add_product, kernel

N_COLUMNS = tl.constexpr(8)


@triton.jit
def _geometry(table: tl.tensor, branch: tl.tensor) -> tuple:
    """The rate, the folded taps, and the segments' stride and width."""
    row = table + branch * N_COLUMNS
    return tl.load(row), tl.load(row + 1), tl.load(row + 2), tl.load(row + 3)


@triton.jit
def _bank(table: tl.tensor, branch: tl.tensor) -> tuple:
    """The taps of a window, the taps of all earlier banks, and the windows' number and place."""
    row = table + branch * N_COLUMNS
    return tl.load(row + 4), tl.load(row + 5), tl.load(row + 6), table + tl.load(row + 7)


@kernel
def fold(
    banks: tl.tensor, table: tl.tensor, filters: tl.tensor,
    n_members: int, n_filters: int, n_channels: int, depth: int,
    FILTERS: tl.constexpr, TAPS: tl.constexpr,
) -> None:  # fmt: skip
    """Fill `filters`. The grid is (member * filter tile, depth tile, branch)."""
    branch, n_rows = tl.program_id(2), tl.cast(n_members, tl.int64) * n_filters
    _, n_folded, _, _ = _geometry(table, branch)
    n_taps, earlier, n_windows, windows = _bank(table, branch)
    row = tl.program_id(0).to(tl.int64) * FILTERS + tl.arange(0, FILTERS)[:, None]
    k = tl.program_id(1) * TAPS + tl.arange(0, TAPS)[None, :]
    tap, is_used = k % n_folded, (row < n_rows) & (k < n_channels * n_folded)
    banks += n_rows * n_channels * earlier + (row * n_channels + k // n_folded) * n_windows * n_taps
    total = tl.zeros((FILTERS, TAPS), tl.float32)
    for index in range(n_windows):
        window, part = tl.load(windows + index), tl.zeros((FILTERS, TAPS), tl.float32)
        for lag in range(window):
            is_inside = is_used & (tap >= lag) & (tap - lag < n_taps)
            part += tl.load(banks + index * n_taps + tap - lag, is_inside, 0.0)
        total += part / window
    to = (row // n_filters * tl.num_programs(2) + branch) * n_filters + row % n_filters
    tl.store(filters + to * depth + k, total, (row < n_rows) & (k < depth))


@kernel
def unfold(
    of_filters: tl.tensor, table: tl.tensor, of_banks: tl.tensor,
    n_members: int, n_filters: int, n_channels: int, depth: int,
    FILTERS: tl.constexpr, TAPS: tl.constexpr,
) -> None:  # fmt: skip
    """The gradient of `fold`, on the same grid."""
    branch, n_rows = tl.program_id(2), tl.cast(n_members, tl.int64) * n_filters
    _, n_folded, _, _ = _geometry(table, branch)
    n_taps, earlier, n_windows, windows = _bank(table, branch)
    row = tl.program_id(0).to(tl.int64) * FILTERS + tl.arange(0, FILTERS)[:, None]
    k = tl.program_id(1) * TAPS + tl.arange(0, TAPS)[None, :]
    tap, channel = k % n_folded, k // n_folded
    is_used = (row < n_rows) & (channel < n_channels) & (tap < n_taps)
    source = (row // n_filters * tl.num_programs(2) + branch) * n_filters + row % n_filters
    of_banks += n_rows * n_channels * earlier + (row * n_channels + channel) * n_windows * n_taps
    for index in range(n_windows):
        window, total = tl.load(windows + index), tl.zeros((FILTERS, TAPS), tl.float32)
        for lag in range(window):
            total += tl.load(of_filters + source * depth + k + lag, is_used, 0.0)
        tl.store(of_banks + index * n_taps + tap, total / window, is_used)


@triton.jit
def _respond(
    filters: tl.tensor, windows: tl.tensor,
    n_channels: tl.tensor, length: tl.tensor, n_taps: tl.tensor, rate: tl.tensor,
    TAPS: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """(filter, window) responses, from a pointer to the start of each."""
    total = tl.zeros((filters.shape[0], windows.shape[0]), tl.float32)
    for first in range(0, n_channels * n_taps, TAPS):
        k = tl.multiple_of(first, TAPS) + tl.arange(0, TAPS)
        # A filter ends in zeros, so any value will do there, and no load needs a mask.
        used = tl.minimum(k, n_channels * n_taps - 1)
        values = tl.load(windows[:, None] + (used // n_taps * length + used % n_taps * rate)[None])
        total = add_product(total, tl.load(filters[:, None] + k[None, :]), values.T)
    return total


@kernel
def convolve_pool(
    series: tl.tensor, filters: tl.tensor, table: tl.tensor, out: tl.tensor, winners: tl.tensor,
    n_cases: int, n_channels: int, length: int, n_filters: int, n_segments: int, depth: tl.tensor,
    FILTERS: tl.constexpr, CASES: tl.constexpr, POSITIONS: tl.constexpr, TAPS: tl.constexpr,
) -> None:  # fmt: skip
    """Pool one segment of a few slices, while the responses are in registers.

    The grid is (member * case tile * segment, filter tile, branch).
    """
    branch, n_branches, n_tiles = tl.program_id(2), tl.num_programs(2), tl.cdiv(n_cases, CASES)
    rate, n_taps, stride, width = _geometry(table, branch)
    segment, tile = tl.program_id(0) % n_segments, tl.program_id(0) // n_segments
    member, first_case = (tile // n_tiles).to(tl.int64), tile % n_tiles * CASES
    f = tl.program_id(1) * FILTERS + tl.arange(0, FILTERS)
    filters += ((member * n_branches + branch) * n_filters + tl.minimum(f, n_filters - 1)) * depth
    # With positions as the slower index, each thread holds all that it has to compare.
    column = tl.arange(0, POSITIONS * CASES)
    cases = member * n_cases + tl.minimum(first_case + column % CASES, n_cases - 1)
    series += cases * n_channels * length + segment * stride * rate
    best = tl.full((FILTERS, CASES), float("-inf"), tl.float32)
    best_at = tl.zeros((FILTERS, CASES), tl.int32)
    for first in range(0, width, POSITIONS):
        windows = series + tl.minimum(first + column // CASES, width - 1) * rate
        responses = _respond(filters, windows, n_channels, length, n_taps, rate, TAPS)
        top, top_at = tl.max(responses.reshape(FILTERS, POSITIONS, CASES), 1, return_indices=True)
        best_at = tl.where(top > best, first + top_at, best_at)
        best = tl.where(top > best, top, best)
    case = first_case + tl.arange(0, CASES)[None, :]
    to = (((member * n_cases + case) * n_segments + segment) * n_branches + branch) * n_filters
    is_inside = (case < n_cases) & (f[:, None] < n_filters)
    tl.store(out + to + f[:, None], best, is_inside)
    start = (segment * stride + tl.minimum(best_at, width - 1)) * rate
    tl.store(winners + to + f[:, None], start, is_inside)


@kernel
def filter_gradient(
    series: tl.tensor, upstream: tl.tensor, winners: tl.tensor, table: tl.tensor,
    of_filters: tl.tensor,
    n_cases: int, n_channels: int, length: int, n_filters: int, n_segments: int, depth: int,
    FILTERS: tl.constexpr, ROWS: tl.constexpr, TAPS: tl.constexpr,
) -> None:  # fmt: skip
    """Sum each filter's winning windows. The grid is (member * filter tile, depth tile, branch)."""
    branch, n_branches, n_tiles = tl.program_id(2), tl.num_programs(2), tl.cdiv(n_filters, FILTERS)
    rate, n_taps, _, _ = _geometry(table, branch)
    if tl.program_id(1) * TAPS >= n_channels * n_taps:
        return
    member, n_rows = (tl.program_id(0) // n_tiles).to(tl.int64), n_cases * n_segments
    f = tl.program_id(0) % n_tiles * FILTERS + tl.arange(0, FILTERS)
    k = tl.program_id(1) * TAPS + tl.arange(0, TAPS)
    used = tl.minimum(k, n_channels * n_taps - 1)
    taps = (used // n_taps * length + used % n_taps * rate)[:, None, None]
    series += member * n_cases * n_channels * length
    total = tl.zeros((TAPS, FILTERS, ROWS), tl.float32)
    for first in range(0, n_rows, ROWS):
        row = first + tl.arange(0, ROWS)[None, None, :]
        at = ((member * n_rows + row) * n_branches + branch) * n_filters + f[None, :, None]
        is_inside = (row < n_rows) & (f[None, :, None] < n_filters)
        case = tl.minimum(row // n_segments, n_cases - 1).to(tl.int64)
        start = case * n_channels * length + tl.load(winners + at, is_inside, 0)
        total += tl.load(upstream + at, is_inside, 0.0) * tl.load(series + start + taps)
    to = ((member * n_branches + branch) * n_filters + f[None, :]) * depth + k[:, None]
    tl.store(of_filters + to, tl.sum(total, 2), (f[None, :] < n_filters) & (k[:, None] < depth))


@kernel
def convolve(
    series: tl.tensor, filters: tl.tensor, table: tl.tensor, responses: tl.tensor,
    n_cases: int, n_channels: int, length: int, n_filters: int, depth: tl.tensor,
    FILTERS: tl.constexpr, POSITIONS: tl.constexpr, TAPS: tl.constexpr,
) -> None:  # fmt: skip
    """Fill (member, case, branch, time, filter) for whole series, whose slices share it.

    The grid is (member * case * time tile, filter tile, branch).
    """
    branch, n_branches, n_tiles = tl.program_id(2), tl.num_programs(2), tl.cdiv(length, POSITIONS)
    rate, n_taps, _, _ = _geometry(table, branch)
    case, first = (tl.program_id(0) // n_tiles).to(tl.int64), tl.program_id(0) % n_tiles * POSITIONS
    last = length - 1 - (n_taps - 1) * rate
    if first > last:
        return
    f, time = tl.program_id(1) * FILTERS + tl.arange(0, FILTERS), first + tl.arange(0, POSITIONS)
    bank = case // n_cases * n_branches + branch
    filters += (bank * n_filters + tl.minimum(f, n_filters - 1)) * depth
    windows = series + case * n_channels * length + tl.minimum(time, last)
    found = _respond(filters, windows, n_channels, length, n_taps, rate, TAPS)
    to = ((case * n_branches + branch) * length + time[None, :]) * n_filters + f[:, None]
    tl.store(responses + to, found, (time[None, :] <= last) & (f[:, None] < n_filters))


@kernel
def pool(
    responses: tl.tensor, table: tl.tensor, out: tl.tensor,
    n_slices: int, length: int, n_filters: int, n_segments: int,
    FILTERS: tl.constexpr, SLICES: tl.constexpr,
) -> None:  # fmt: skip
    """Pool what `convolve` gave.

    The grid is (member * case * segment * slice tile, filter tile, branch).
    """
    branch, n_branches, n_tiles = tl.program_id(2), tl.num_programs(2), tl.cdiv(n_slices, SLICES)
    rate, _, stride, width = _geometry(table, branch)
    task = tl.program_id(0) // n_tiles
    case, segment = (task // n_segments).to(tl.int64), task % n_segments
    start = tl.program_id(0) % n_tiles * SLICES + tl.arange(0, SLICES)[:, None]
    f = tl.program_id(1) * FILTERS + tl.arange(0, FILTERS)[None, :]
    is_inside = (start < n_slices) & (f < n_filters)
    time = (case * n_branches + branch) * length + start + segment * stride * rate
    responses += time * n_filters + f
    best = tl.full((SLICES, FILTERS), float("-inf"), tl.float32)
    for _position in range(width):
        best = tl.maximum(best, tl.load(responses, is_inside, 0.0))
        responses += rate * n_filters
    to = (((case * n_slices + start) * n_segments + segment) * n_branches + branch) * n_filters
    tl.store(out + to + f, best, is_inside)
