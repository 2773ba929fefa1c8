"""Run a network over the slices of many series, in bounded memory."""

from collections.abc import Sequence

import numpy as np
import torch

from mcnn.backends.cpu.cores import on_cores
from mcnn.data.panel import Panel, spread_windows
from mcnn.errors import UserError
from mcnn.training.gpu import is_out_of_memory, repeatable
from mcnn.training.members import SliceStack, run_members
from mcnn.training.objectives import Objective
from mcnn.training.slices import SlicedSeries

# A stack reads every slice. A longer series is cut into overlapping pieces with this many each.
_MAX_SLICES_PER_PIECE = 512
# Any other module pays for each slice in full, so it reads only this many a slice's length.
_SLICES_PER_LENGTH = 16
# How wide such a module is cannot be known; this is about what the deep baselines hold.
_VALUES_PER_POINT = 128
# On a CPU, a batch's values should stay in the last-level cache.
_CPU_VALUES = 3_000_000
# Not by the free memory, since a library's round-off depends on the size of the batch.
_GPU_VALUES = 64_000_000


def tally_series(
    network: torch.nn.Module,
    panel: Panel,
    slice_length: int,
    objective: Objective,
    device: torch.device,
) -> np.ndarray:
    """A finished network's tally of each series. The network visits `device` and returns."""
    rows, visits = np.arange(len(panel.values)), device.type != "cpu"
    with repeatable(device):
        data = SlicedSeries(panel, slice_length, device)
        try:
            there = network.to(device) if visits else network
            (tallies,) = tally_slices(there, data, [rows], objective)
        finally:
            if visits:
                network.cpu()
    if not (finite := np.isfinite(tallies).all(axis=1)).all():
        raise UserError(f"the network gives NaN for series {finite.argmin()} (counting from 0)")
    return tallies


def tally_slices(
    network: torch.nn.Module, data: SlicedSeries, rows: Sequence[np.ndarray], objective: Objective
) -> list[np.ndarray]:
    """For each member, the sum of the ballots of the slices of each of its `rows`."""
    if network.training:
        network.eval()
    device = data.values.device
    if isinstance(network, SliceStack):
        width = min(_MAX_SLICES_PER_PIECE, int(np.ceil(data.n_slices.mean())))
        plans = [_every_slice(data, member_rows, width) for member_rows in rows]
        n_values = len(rows) * network.values_kept(width)
    else:
        width, plans = 1, [_some_slices(data, rows[0])]
        n_values = data.slice_length * max(_VALUES_PER_POINT, data.values.shape[1])
    # Members with fewer pieces get empty ones.
    pieces = np.zeros((4, len(rows), max(plan.shape[1] for plan, _ in plans)), np.int64)
    for member, (plan, _) in enumerate(plans):
        pieces[:, member, : plan.shape[1]] = plan

    batch_size = max(2, (_CPU_VALUES if device.type == "cpu" else _GPU_VALUES) // n_values)
    while True:
        try:
            sums = _tally_pieces(network, data, pieces, width, batch_size, objective)
            break
        except RuntimeError as error:
            if batch_size == 1 or not is_out_of_memory(error):
                raise
            batch_size //= 2
    return [
        np.add.reduceat(member_sums.T[: plan.shape[1]], first_pieces)
        for member_sums, (plan, first_pieces) in zip(sums, plans, strict=True)
    ]


def _tally_pieces(
    network: torch.nn.Module,
    data: SlicedSeries,
    pieces: np.ndarray,
    width: int,
    batch_size: int,
    objective: Objective,
) -> np.ndarray:
    """(member, entry, piece), from pieces of `width` slices."""
    device = data.values.device
    plan, offsets = torch.from_numpy(pieces).to(device), torch.arange(width, device=device)

    @torch.no_grad()
    def tally(first: int) -> torch.Tensor:
        cases, starts, first_counted, end = plan[..., first : first + batch_size]
        outputs = run_members(network, data.windows(cases, starts, data.slice_length + width - 1))
        # In float32, a series' round-off would show where in its batch it was.
        ballots = objective.ballots(outputs.double()).unflatten(2, (-1, width))
        counted = (offsets >= first_counted[..., None]) & (offsets < end[..., None])
        return (ballots * counted[:, None]).sum(dim=3)

    firsts, sums = range(0, pieces.shape[2], batch_size), None
    is_long = isinstance(network, SliceStack) and len(firsts) >= 4 * torch.get_num_threads()
    each = on_cores if is_long and device.type == "cpu" else map
    for first, found in zip(firsts, each(tally, iter(firsts)), strict=True):
        if sums is None:
            sums = found.new_empty(*found.shape[:2], pieces.shape[2])
        sums[..., first : first + batch_size] = found
    assert sums is not None
    return sums.cpu().numpy()


def _every_slice(data: SlicedSeries, rows: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's series, start and range of counted slices; and each row's first piece."""
    counts = -(-data.n_slices[rows] // width)
    first_pieces = np.cumsum(counts) - counts
    cases = np.repeat(rows, counts)
    wanted = (np.arange(len(cases)) - np.repeat(first_pieces, counts)) * width
    # A piece that would run off the array starts earlier and skips the slices already counted.
    starts = np.minimum(wanted, data.n_slices.max() - width)
    return np.stack([cases, starts, wanted - starts, data.n_slices[cases] - starts]), first_pieces


def _some_slices(data: SlicedSeries, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same, for pieces of one slice each."""
    owners, starts, firsts = spread_windows(
        data.lengths[rows], data.slice_length, _SLICES_PER_LENGTH
    )
    return np.stack([rows[owners], starts, np.zeros_like(starts), np.ones_like(starts)]), firsts
