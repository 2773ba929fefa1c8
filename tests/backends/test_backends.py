"""Every backend against the reference in float64, on seeded random shapes."""

from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mcnn.backends.branch import Branch, LocalStage
from mcnn.backends.cpu.kernels.correlate import DIRECT
from mcnn.backends.cpu.kernels.fft import FIRST_RADICES, plan
from mcnn.backends.interface import load_backend
from mcnn.data.panel import Panel
from mcnn.models.multiscale.architecture import Architecture
from mcnn.models.multiscale.branches import plan_branches
from mcnn.models.multiscale.network import MultiScaleNetwork
from mcnn.training.folds import stratified_folds
from mcnn.training.loop import Trainer
from mcnn.training.objectives import Classification, Regression
from mcnn.training.optimisers import SGD
from mcnn.training.recipe import Recipe
from mcnn.training.scheduling import train_all
from mcnn.training.slices import SlicedSeries, WindowSlicing

INTERPRETED = "cuda", "cpu"
each_backend = pytest.mark.parametrize(
    ("backend", "device"),
    [
        ("cpu", "cpu"),
        pytest.param(*INTERPRETED, marks=[pytest.mark.triton, pytest.mark.interpreted]),
        pytest.param("cuda", "cuda", marks=[pytest.mark.triton, pytest.mark.gpu]),
        pytest.param("reference", "cuda", marks=pytest.mark.gpu),
    ],
)
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def assert_near(found, exact, tolerance=2e-4):
    assert found.keys() == exact.keys()
    for name, tensor in exact.items():
        assert found[name].shape == tensor.shape
        assert (found[name].cpu() - tensor).norm() <= tolerance * (tensor.norm() + 0.1), name


def for_random_shapes(backend, device, check):
    """`check` gets an architecture and a number of cases. The interpreter is slow."""
    is_slow = (backend, device) == INTERPRETED

    @settings(quick, max_examples=4 if is_slow else 25)
    @given(st.integers(0, 2**32))
    def run(seed):
        rng = np.random.default_rng(seed)

        def size(least, small, large):
            return int(rng.integers(least, small if is_slow or rng.random() < 0.5 else large))

        length, pool_factor = size(12, 50, 400), int(rng.choice([1, 2, 3, 5]))
        branches = plan_branches(
            length, size(2, length // 2, length // 2), pool_factor, [3], [0.1, 0.3]
        )
        widths = size(1, 20, 300), size(4, 80, 300), size(4, 80, 300)
        sizes = size(1, 3, 6), size(2, 40, 70), length, branches, pool_factor, *widths
        check(Architecture(*sizes, batch_norm=bool(rng.integers(2))), size(7, 12, 140))

    run()


def pair(shape, backend, device):
    """The network on a backend, and the same on the reference in float64."""
    ours, exact = MultiScaleNetwork(shape, [1, 2]), MultiScaleNetwork(shape, [1, 2])
    for network in ours, exact:
        for name, tensor in network.state_dict().items():
            if "activation" in name or "bias" in name:
                tensor += 0.1 * noise(*tensor.shape).abs()
    ours.backend, exact.backend = backend, "reference"
    assert ours.to(device)._backend() is load_backend(backend)
    return ours, exact.double()


@each_backend
def test_outputs_gradients_and_statistics(backend, device):
    def check(shape, n_cases):
        slices, found = noise(2, n_cases, shape.n_channels, shape.slice_length), []
        for network in pair(shape, backend, device):
            outputs = network(slices.to(network.full))
            (outputs * noise(*outputs.shape).to(outputs)).sum().backward()
            gradients = {name: each.grad for name, each in network.named_parameters()}
            found.append({"outputs": outputs, **gradients, **dict(network.named_buffers())})
        assert_near(*found)

    for_random_shapes(backend, device, check)


@each_backend
def test_every_slice_of_whole_series(backend, device):
    def check(shape, n_slices):
        series = noise(2, 2, shape.n_channels, shape.slice_length + n_slices - 1)
        with torch.no_grad():
            networks = pair(shape, backend, device)
            assert_near(*({"": net.eval()(series.to(net.full))} for net in networks), 2e-5)

    for_random_shapes(backend, device, check)


@each_backend
@pytest.mark.parametrize(
    ("objective", "momentum", "limit", "width"),
    [
        (Classification(40, 0.1), 0.9, None, 12),
        (Classification(2), 0.0, 1.0, 12),
        (Regression(), 0.9, 1.0, 7),
        (Regression(), 0.9, None, 220),  # A CPU takes wide members in turn, and a GPU shares sums.
    ],
)
def test_whole_steps(monkeypatch, backend, device, objective, momentum, limit, width):
    series = noise(10, 1, 22).numpy()
    targets = (
        np.linspace(-3, 3, 10, dtype=np.float32) if objective.n_outputs == 1 else np.arange(10) % 2
    )
    branches = plan_branches(20, 4, 2, [], [0.5])
    n_steps = 12
    if (backend, device) == INTERPRETED:
        n_steps, width = 2, min(width, 20)
        monkeypatch.setattr("mcnn.backends.cuda.backend._TERMS_PER_SHARE", 30)
    shape = Architecture(1, objective.n_outputs, 20, branches, 2, width, width, 9, not limit)
    recipe = Recipe(
        objective, SGD(momentum, 0.01), WindowSlicing(), n_steps, 7, 0.02, None, not limit, limit
    )
    found = []
    for network in pair(shape, backend, device):
        place, dtype = network.full.device, network.full.detach().cpu().numpy().dtype
        data = SlicedSeries(Panel(series.astype(dtype), np.full(10, 22)), 20, place)
        wanted = targets.astype(dtype) if objective.n_outputs == 1 else targets
        folds = [fold._replace(held_out=[]) for fold in stratified_folds(targets, 2, seed=0)]
        trainer = Trainer(network, data, wanted, folds, recipe)
        next(train_all([lambda trainer=trainer: trainer], place, lambda _: None, cuda_graphs=True))
        losses = torch.tensor([point["train_loss"] for point in trainer.history])
        found.append(network.state_dict() | {"losses": losses})
    assert_near(*found)


@each_backend
def test_a_wild_series_leaves_its_neighbours_outputs_alone(backend, device):
    shape = Architecture(1, 3, 50, plan_branches(50, 24, 3, [], []), 3, 70, 16, 16, True)
    network, series = pair(shape, backend, device)[0].eval(), noise(2, 3, 1, 55).to(device)
    expected = network(series).chunk(3, dim=1)[::2]
    series[:, 1] *= 1e12
    assert all(map(torch.equal, network(series).chunk(3, dim=1)[::2], expected))


def pool(backend, series, filters, stage):
    def stages(layers, series):
        return layers.finish(layers.convolve_pool(series, [filters], stage))

    return load_backend(backend).run(stages, series, [filters])


@pytest.mark.parametrize("backend", ["cpu", pytest.param("cuda", marks=pytest.mark.triton)])
@pytest.mark.parametrize(("n_channels", "n_taps"), [(2, 3), (1, 20)])
def test_filters_that_do_not_fit_never_reach_a_kernel(backend, n_channels, n_taps):
    stage = LocalStage((Branch(n_taps),), 20, 2)
    with pytest.raises(ValueError, match="do not fit"):
        pool(backend, noise(1, 2, 1, 20), noise(1, 4, n_channels, n_taps), stage)


@pytest.mark.parametrize("first", [None, *FIRST_RADICES])
@settings(quick, max_examples=12)
@given(
    st.sampled_from([(), (4,), (8,), (4, 8)]),
    st.floats(0, 1),
    st.integers(1, 900),
    st.integers(1, 4),
)
def test_every_plan_of_the_cpu_matches_a_direct_convolution(first, middle, share, n_outputs, rate):
    chosen = plan((first, *middle)) if first else DIRECT
    n_taps = 1 + int(share * (min(400, 2 * len(chosen.slots) or 50) - 1))
    length = (n_taps + n_outputs - 2) * rate + 1
    series, filters = noise(1, 19, 2, length), noise(1, 5, 2, n_taps)
    with mock.patch("mcnn.backends.cpu.backend.choose_plan", return_value=chosen):
        pooled = pool(
            "cpu", series, filters, LocalStage((Branch(n_taps, rate),), length, n_outputs)
        )
    expected = torch.conv1d(series[0, ..., ::rate], filters[0]).mT
    torch.testing.assert_close(pooled[0], expected, rtol=1e-4, atol=2e-4)
