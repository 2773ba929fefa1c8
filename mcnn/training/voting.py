"""Run a network over every slice of many series, in bounded memory."""

from collections.abc import Sequence

import numpy as np
import torch

from mcnn.nn.network import Architecture, SliceNetwork
from mcnn.training.objectives import Objective
from mcnn.training.slices import SlicedSeries

# A longer series is cut into overlapping pieces with this many slices each.
_MAX_SLICES_PER_PIECE = 512
# On a CPU, a batch's pooled values should stay in the last-level cache.
_CPU_POOLED_VALUES = 2_000_000
_GPU_MEMORY_SHARE = 0.25


@torch.no_grad()
def tally_slices(
    network: SliceNetwork, data: SlicedSeries, rows: Sequence[np.ndarray], objective: Objective
) -> list[np.ndarray]:
    """For each member, the sum of the ballots of every slice of each of its `rows`."""
    network.eval()
    device = data.values.device
    width = min(_MAX_SLICES_PER_PIECE, int(np.ceil(data.n_slices.mean())))
    plans = [_cut_into_pieces(data, member_rows, width) for member_rows in rows]
    # Members with fewer pieces get empty ones.
    pieces = np.zeros((4, len(rows), max(plan.shape[1] for plan, _ in plans)), np.int64)
    for member, (plan, _) in enumerate(plans):
        pieces[:, member, : plan.shape[1]] = plan

    free_bytes = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None
    batch_size = pieces_per_batch(network.architecture, len(rows), width, free_bytes)
    offsets, sums = torch.arange(width, device=device), None
    for first in range(0, pieces.shape[2], batch_size):
        batch = slice(first, first + batch_size)
        cases, starts, first_counted, end = torch.from_numpy(pieces[..., batch]).to(device)
        outputs = network(data.windows(cases, starts, data.slice_length + width - 1))
        ballots = objective.ballots(outputs).unflatten(2, (-1, width))
        counted = (offsets >= first_counted[..., None]) & (offsets < end[..., None])
        if sums is None:
            sums = ballots.new_empty(*ballots.shape[:2], pieces.shape[2])
        sums[..., batch] = (ballots * counted[:, None]).sum(dim=3)
    assert sums is not None
    return [
        np.add.reduceat(member_sums.T[: plan.shape[1]], first_pieces)
        for member_sums, (plan, first_pieces) in zip(
            sums.cpu().double().numpy(), plans, strict=True
        )
    ]


def pieces_per_batch(
    shape: Architecture, n_members: int, n_slices: int, free_gpu_bytes: int | None
) -> int:
    pooled = n_slices * shape.pool_factor * len(shape.branches) * shape.n_local_filters
    length = shape.slice_length + n_slices
    if free_gpu_bytes is None:
        # An even count, because the kernels filter series in pairs.
        return 2 * max(
            1, _CPU_POOLED_VALUES // (2 * n_members * (pooled + length * shape.n_channels))
        )
    # Plain torch holds one branch's windows and feature map, and a few copies of the pooled values.
    n_taps = shape.n_channels * max(branch.n_folded_taps for branch in shape.branches)
    n_values = length * (n_taps + 2 * shape.n_local_filters) + 4 * pooled
    return max(1, int(_GPU_MEMORY_SHARE * free_gpu_bytes) // (4 * n_members * n_values))


def _cut_into_pieces(
    data: SlicedSeries, rows: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's series, start and range of counted slices; and each row's first piece."""
    counts = -(-data.n_slices[rows] // width)
    first_pieces = np.cumsum(counts) - counts
    cases = np.repeat(rows, counts)
    wanted = (np.arange(len(cases)) - np.repeat(first_pieces, counts)) * width
    # A piece that would run off the array starts earlier and skips the slices already counted.
    starts = np.minimum(wanted, data.n_slices.max() - width)
    return np.stack([cases, starts, wanted - starts, data.n_slices[cases] - starts]), first_pieces
