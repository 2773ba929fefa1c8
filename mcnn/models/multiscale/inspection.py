"""What a trained network's first layer computes, position by position."""

from typing import NamedTuple

import numpy as np
import torch

from mcnn.data.panel import Panel, stretch_to
from mcnn.models.multiscale.slice_network import SliceNetwork


class BranchResponses(NamedTuple):
    """Response `t` of a filter covers points `t, t + rate, ...` of `series`."""

    name: str
    rate: int
    filters: np.ndarray  # (n_filters, n_channels, n_taps), with any moving averages folded in
    series: np.ndarray  # (n_cases, n_channels, n_timepoints) as the network sees them, NaN-padded
    responses: np.ndarray  # (n_cases, n_filters, n_positions), NaN past the end of a series


@torch.no_grad()
def filter_responses(network: SliceNetwork, panel: Panel) -> list[BranchResponses]:
    """A high response is a good match: for a shapelet it is minus the mean squared distance."""
    panel = stretch_to(panel, network.slice_length)
    series, padded = torch.from_numpy(panel.values), np.where(panel.inside, panel.values, np.nan)
    found = []
    for branch, banks in zip(network.branches, network.filters(), strict=True):
        bank = banks[0].detach().cpu()
        name, responses = network.respond(series, bank, branch)
        inside = torch.from_numpy(panel.inside[..., -responses.shape[2] :])
        masked = responses.masked_fill(~inside, torch.nan).numpy()
        found.append(BranchResponses(name, branch.rate, bank.numpy().copy(), padded, masked))
    return found
