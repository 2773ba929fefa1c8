"""Run a network over the slices of many series, in bounded memory."""

from collections.abc import Sequence

import numpy as np
import torch

from mcnn.data.preprocessing import Panel, spread_windows
from mcnn.errors import UserError
from mcnn.kernels.threads import on_cores
from mcnn.training.devices import free_bytes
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
_GPU_MEMORY_SHARE = 0.25


def tally_series(
    network: torch.nn.Module,
    panel: Panel,
    slice_length: int,
    objective: Objective,
    device: torch.device,
) -> np.ndarray:
    """A finished network's tally of each series. The network visits `device` and returns."""
    data, rows = SlicedSeries(panel, slice_length, device), np.arange(len(panel.values))
    visits = device.type != "cpu"
    try:
        (tallies,) = tally_slices(
            network.to(device) if visits else network, data, [rows], objective
        )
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
        n_values = len(rows) * network.values_kept(width, device)
    else:
        width, plans = 1, [_some_slices(data, rows[0])]
        n_values = data.slice_length * max(_VALUES_PER_POINT, data.values.shape[1])
    # Members with fewer pieces get empty ones.
    pieces = np.zeros((4, len(rows), max(plan.shape[1] for plan, _ in plans)), np.int64)
    for member, (plan, _) in enumerate(plans):
        pieces[:, member, : plan.shape[1]] = plan

    batch_size = pieces_per_batch(n_values, free_bytes(device))
    offsets = torch.arange(width, device=device)

    @torch.no_grad()
    def tally(first: int) -> torch.Tensor:
        batch = torch.from_numpy(pieces[..., first : first + batch_size])
        cases, starts, first_counted, end = batch.to(device)
        outputs = run_members(network, data.windows(cases, starts, data.slice_length + width - 1))
        ballots = objective.ballots(outputs).unflatten(2, (-1, width))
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
    return [
        np.add.reduceat(member_sums.T[: plan.shape[1]], first_pieces)
        for member_sums, (plan, first_pieces) in zip(
            sums.cpu().double().numpy(), plans, strict=True
        )
    ]


def pieces_per_batch(n_values: int, free_gpu_bytes: int | None) -> int:
    if free_gpu_bytes is None:
        return max(2, _CPU_VALUES // n_values)
    return max(1, int(_GPU_MEMORY_SHARE * free_gpu_bytes) // (4 * n_values))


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
