"""Which modules may be replayed from a graph, and trainings that share a GPU."""

import contextlib
import gc
import itertools
import random
import time
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from mcnn.baselines.fcn import FCN
from mcnn.baselines.inception import Inception
from mcnn.baselines.lite import LITE
from mcnn.baselines.resnet import ResNet
from stand_in import Graph
from torch import nn

import mcnn
from mcnn.backends import graphs
from mcnn.errors import UserError
from mcnn.training import scheduling, voting
from mcnn.training.audit import Audit
from mcnn.training.loop import Trainer

CALLS = {"n": 0}


class Small(nn.Module):
    n_calls = 0

    def __init__(self, n_classes, habit=lambda self, x: x, n_channels=1):
        super().__init__()
        self.habit, self.count, self.rng = habit, 0, np.random.default_rng(0)
        self.first, self.norm = nn.Conv1d(n_channels, 8, 5), nn.BatchNorm1d(8)
        self.drop, self.last = nn.Dropout(0.3), nn.Linear(8, n_classes)
        self.register_buffer("mean", torch.zeros(()))

    def forward(self, x):
        x = self.habit(self, x) if self.training else x
        return self.last(self.drop(self.norm(self.first(x)).relu().mean(2)))


class Recurrent(nn.Module):
    def __init__(self, n_channels, n_classes):
        super().__init__()
        self.gru = nn.GRU(n_channels, 8, batch_first=True)
        self.attend = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.last = nn.Linear(8, n_classes)

    def forward(self, x):
        return self.last(self.attend(self.gru(x.mT)[0]).mean(1))


def counts(self, x):
    self.count += 1
    return x * (self.count < 10**6)  # Its outputs will not change for a long time.


def counts_in_its_class(self, x):
    Small.n_calls += 1
    return x


def counts_in_a_global(self, x):
    CALLS["n"] += 1
    return x


def keeps_an_average(self, x):
    self.mean = 0.9 * self.mean + 0.1 * x.mean()
    return x - self.mean


def counts_in_a_closure(counter):
    return lambda self, x: x if next(counter) < 10**6 else -x


IN_PYTHON = {
    "counter": counts,
    "class counter": counts_in_its_class,
    "global counter": counts_in_a_global,
    "closure": counts_in_a_closure(itertools.count()),
    "new buffer": keeps_an_average,
    "random": lambda self, x: -x if random.random() < 1e-9 else x,
    "numpy": lambda self, x: -x if np.random.rand() < 1e-9 else x,
    "own generator": lambda self, x: -x if self.rng.random() < 1e-9 else x,
    "clock": lambda self, x: x + time.perf_counter() * 1e-30,
}
ON_A_GPU = {
    "host generator": lambda self, x: -x if torch.rand(()) < 1e-9 else x,
    "branch": lambda self, x: -x if x.sum() > 1e9 else x,
    "upload": lambda self, x: x * torch.ones(1).to(x.device),
    "mask": lambda self, x: x + 0 * x[x > 0].sum(),
    "wait": lambda self, x: torch.cuda.synchronize() or x,
}


def fault_of(module):
    # Dropout stays out, since on a CPU it draws from the host's generator.
    for layer in module.modules():
        if isinstance(layer, nn.Dropout | nn.MultiheadAttention):
            layer.eval()
    audit = Audit(module, torch.device("cpu"))
    while not audit.is_over:
        audit.watch(lambda: module(torch.ones(4, 1, 30)).sum().backward())
    return audit.fault


@pytest.mark.parametrize("network", [Small, Recurrent, FCN, ResNet, Inception, LITE])
def test_a_module_that_leaves_python_alone_may_be_replayed(network):
    assert fault_of(network(n_channels=1, n_classes=2)) is None


@pytest.mark.parametrize("habit", IN_PYTHON)
def test_one_that_counts_or_draws_in_python_may_not(habit):
    expected = "steps differ" if habit == "clock" else "in Python"
    assert expected in fault_of(Small(2, IN_PYTHON[habit]))


def test_rows_arrive_in_order_in_the_same_buffers(monkeypatch):
    monkeypatch.setattr(graphs, "MAX_BURST", 3)
    replay, seen, places = graphs.Replay(may_capture=True), [], set()

    def work(pair, number):
        seen.append([*pair.tolist(), number.item()])
        places.add((pair.data_ptr(), number.data_ptr()))

    rows = torch.arange(27).view(9, 3)
    for burst in rows.split([1, 8]):
        replay(work, burst[:, :2], burst[:, 2])
    assert (seen, len(places)) == (rows.tolist(), 1)


def without_dropout(n_classes, **arguments):
    network = Small(n_classes, **arguments)
    network.drop = nn.Identity()  # On a CPU it would draw from the host's generator.
    return network


@pytest.mark.parametrize(
    ("model", "n_replays"),
    [
        # Twelve steps, of which four are watched, and twelve batches to settle, one of them eager.
        (mcnn.NetworkClassifier(without_dropout, n_networks=2), [8, 11, 8, 11]),
        (mcnn.NetworkClassifier(partial(without_dropout, habit=counts)), []),
        (mcnn.MCNNClassifier(n_filters=4, calibrate=False), [11, 11]),
        (mcnn.LTSClassifier(n_shapelets=4, calibrate=False), [11]),
    ],
)
def test_replays_train_as_eager_steps_do(waves, monkeypatch, warned, model, n_replays):
    X, y = waves()
    monkeypatch.setattr("mcnn.backends.cpu.backend.Cpu.accepts", lambda tensor: False)
    model.set_params(max_steps=12, device="cpu")
    expected, curve, captured = model.fit(X, y).predict_proba(X), model.history_, []
    run = Trainer.run
    monkeypatch.setattr(Trainer, "run", lambda trainer: run(trainer, cuda_graphs=True))
    monkeypatch.setattr(
        graphs, "_capture", lambda work: captured.append(Graph(work)) or captured[-1]
    )
    for module in "backends.graphs", "training.steps":
        monkeypatch.setattr(f"mcnn.{module}.has_graphs", lambda device: True)
    np.testing.assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-5)
    torch.testing.assert_close(model.history_, curve, atol=1e-5, rtol=0)
    assert [graph.n_replays for graph in captured] == n_replays
    line = "Small trains without CUDA graphs, since it counts, stores or draws something in Python"
    assert warned() == [line] * (not n_replays)


def fit(network, X, y, **params):
    model = mcnn.NetworkClassifier(network, max_steps=12, device="cuda", **params)
    return model.fit(X, y).predict_proba(X)


@pytest.mark.gpu
@pytest.mark.parametrize("habit", [*IN_PYTHON, *ON_A_GPU])
def test_such_a_module_trains_eagerly_and_says_so(waves, replays, warned, habit):
    network = partial(Small, habit=(IN_PYTHON | ON_A_GPU)[habit])
    found = fit(network, *waves(), n_networks=2)
    assert not replays
    assert ["without CUDA graphs" in line for line in warned()] == [True]
    assert np.array_equal(found, fit(network, *waves(), n_networks=2, cuda_graphs=False))
    fit(Small, *waves())
    assert replays


@pytest.mark.gpu
@pytest.mark.parametrize("network", [Small, Recurrent])
def test_an_ensemble_with_dropout_is_the_same_side_by_side_and_in_turn(
    waves, monkeypatch, replays, network
):
    state = torch.cuda.get_rng_state()
    together = fit(network, *waves(), n_networks=4, early_stopping=True)
    assert len(replays) >= 4
    monkeypatch.setattr(scheduling, "_MAX_SIDE_BY_SIDE", 1)
    in_turn = fit(network, *waves(), n_networks=4, early_stopping=True, cuda_graphs=False)
    np.testing.assert_allclose(together, in_turn, atol=1e-5)
    assert torch.equal(torch.cuda.get_rng_state(), state)


@pytest.fixture
def small_gpu(monkeypatch):
    """The CPU, scheduled as a GPU that has memory for `room` trainings."""
    gpu, run = SimpleNamespace(room=99, n_running=0), Trainer.run

    def run_if_it_fits(trainer, cuda_graphs):
        gpu.n_running += 1
        try:
            for count in run(trainer):
                if gpu.n_running > gpu.room:
                    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
                yield count
        finally:
            gpu.n_running -= 1

    monkeypatch.setattr(Trainer, "run", run_if_it_fits)
    monkeypatch.setattr(scheduling, "Lane", lambda *_: Mock(turn=contextlib.nullcontext))
    for module in "fitting", "multiscale.classifier_cv":
        monkeypatch.setattr(f"mcnn.models.{module}.train_all", scheduling._in_groups)
    return gpu


@pytest.mark.parametrize(
    "model",
    [
        mcnn.MCNNClassifierCV(n_filters=8, max_steps=60, batch_size=8, device="cpu"),
        mcnn.NetworkClassifier(FCN, n_networks=5, max_steps=6, batch_size=2, device="cpu"),
    ],
)
def test_running_out_of_memory_makes_groups_smaller_and_loses_nothing(waves, small_gpu, model):
    X, y = waves()
    expected = model.fit(X, y).predict_proba(X), getattr(model, "cv_curves_", None)
    small_gpu.room = 2
    np.testing.assert_equal(
        (model.fit(X, y).predict_proba(X), getattr(model, "cv_curves_", None)), expected
    )
    small_gpu.room = 0
    with pytest.raises(UserError, match="too little free memory"):
        model.fit(X, y)


def test_a_vote_that_runs_out_of_memory_takes_smaller_batches(waves, monkeypatch):
    X, y = waves()
    model = mcnn.MCNNClassifier(n_filters=8, max_steps=5, device="cpu").fit(X, y)
    expected, run = model.predict_proba(X), voting.run_members

    def run_few(network, series):
        if series.shape[1] > 5:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return run(network, series)

    monkeypatch.setattr(voting, "run_members", run_few)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.gpu
def test_a_search_in_little_real_memory_gives_the_same_results(waves, monkeypatch):
    X, y = waves(length=300)
    model = mcnn.MCNNClassifierCV(search="full", max_steps=20, device="cuda")
    expected = model.fit(X, y).cv_results_["mean_loss"], model.predict(X)
    sizes, side_by_side = [], scheduling._side_by_side
    monkeypatch.setattr(
        scheduling,
        "_side_by_side",
        lambda group, *rest: sizes.append(len(group)) or side_by_side(group, *rest),
    )
    gc.collect()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 500e6
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        model.fit(X, y)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert sizes[0] == 18 > sizes[1]
    np.testing.assert_allclose(model.cv_results_["mean_loss"], expected[0], rtol=1e-5)
    assert np.array_equal(model.predict(X), expected[1])
