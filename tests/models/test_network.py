"""The network against the textbook one."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mcnn import CNNClassifier, MCNNClassifier
from mcnn.backends.branch import Branch
from mcnn.data.panel import as_panel
from mcnn.models.multiscale.architecture import Architecture
from mcnn.models.multiscale.branches import plan_branches
from mcnn.models.multiscale.classifier_cv import GRID
from mcnn.models.multiscale.network import MultiScaleNetwork
from mcnn.models.shapelets import ShapeletNetwork
from scripts.textbook import textbook_copy

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
# Float32 takes the Numba kernels, and float64 the reference backend.
both_paths = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])


def widths(least):
    """Mostly narrow, and sometimes over a block or a panel of the kernels."""
    return st.integers(least, 40) | st.sampled_from([64, 70, 131])


@st.composite
def architectures(draw):
    length, pool_factor = draw(st.integers(12, 300)), draw(st.sampled_from([1, 2, 3, 5]))
    n_taps = draw(st.integers(2, length // 2))
    return Architecture(
        n_channels=draw(st.integers(1, 3)),
        n_outputs=draw(st.integers(2, 11)),
        slice_length=length,
        branches=plan_branches(length, n_taps, pool_factor, (2, 3, 4), (0.1, 0.3)),
        pool_factor=pool_factor,
        n_local_filters=draw(widths(1)),
        n_full_filters=draw(widths(4)),
        n_hidden=draw(widths(4)),
        batch_norm=draw(st.booleans()),
    )


def noise(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


@both_paths
@quick
@given(architectures(), st.integers(7, 35))
def test_outputs_gradients_and_statistics_match_the_textbook(dtype, shape, n_cases):
    network = MultiScaleNetwork(shape, [1, 2]).to(dtype)
    textbook = textbook_copy(network, member=1)
    slices = noise(2, n_cases, shape.n_channels, shape.slice_length, dtype=dtype)
    weights = noise(n_cases, shape.n_outputs, dtype=dtype)

    ours, theirs = network(slices)[1], textbook(slices[1])
    (ours * weights).sum().backward()
    (theirs * weights).sum().backward()

    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)
    gradients = textbook.weights_from({n: p.grad[1] for n, p in network.named_parameters()})
    for name, parameter in textbook.named_parameters():
        assert (gradients[name] - parameter.grad).norm() <= 1e-3 * parameter.grad.norm() + 1e-4, (
            name
        )
    assert not any(parameter.grad[0].any() for parameter in network.parameters())
    if shape.batch_norm:
        expected = torch.stack([textbook.norms[0].running_mean, textbook.norms[0].running_var], 1)
        torch.testing.assert_close(network.local_activation.running[1], expected)


@both_paths
@quick
@given(architectures(), st.integers(1, 3), st.integers(1, 70))
def test_a_whole_series_gives_the_outputs_of_each_slice(dtype, shape, n_cases, n_slices):
    network = MultiScaleNetwork(shape, [1, 2]).to(dtype).eval()
    series = noise(2, n_cases, shape.n_channels, shape.slice_length + n_slices - 1, dtype=dtype)
    slices = series[1].unfold(2, shape.slice_length, 1).transpose(1, 2).flatten(0, 1)
    with torch.no_grad():
        expected = textbook_copy(network, member=1).eval()(slices)
        torch.testing.assert_close(network(series)[1], expected, rtol=1e-4, atol=1e-5)


@both_paths
def test_shapelet_distances_are_euclidean(dtype):
    shape = Architecture(2, 3, 60, (Branch(5), Branch(30)), 1, 4, 0, 0, False)
    network, series = ShapeletNetwork(shape, [0]).to(dtype), noise(1, 6, 2, 60, dtype=dtype)
    network.start_from(noise(1, 9, 2, 60, dtype=dtype), torch.Generator().manual_seed(0))
    nearest = [
        (series[0].unfold(2, len(f[0]), 1) - f[:, None]).square().mean(dim=(1, 3)).amin(dim=1)
        for bank in network.shapelets
        for f in bank[0]
    ]
    results = network.distances(series)[0, :, 0], torch.stack(nearest)
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)
    ours, theirs = (torch.autograd.grad(r.sum(), list(network.shapelets)) for r in results)
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("length", [15, 24, 176, 2844])
def test_the_plain_cnn_has_as_many_parameters_as_mcnn(length):
    panel = as_panel(np.zeros((1, length)))
    for ratio, pool_factor in itertools.product(GRID["filter_ratio"], GRID["pool_factor"]):
        mcnn, cnn = (
            MultiScaleNetwork(
                kind(filter_ratio=ratio, pool_factor=pool_factor)._architecture(panel, 5), [0]
            )
            for kind in (MCNNClassifier, CNNClassifier)
        )
        assert [branch.name for branch in cnn.branches] == ["identity"]
        sizes = [sum(p.numel() for p in network.parameters()) for network in (mcnn, cnn)]
        assert sizes[1] == pytest.approx(sizes[0], rel=0.005)
