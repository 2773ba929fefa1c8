"""The fit loop, the vote, folds and early stopping."""

import threading
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mcnn import MCNNClassifier
from mcnn.data.panel import as_panel
from mcnn.training.early_stopping import EarlyStopping
from mcnn.training.folds import stratified_folds
from mcnn.training.loop import Trainer
from mcnn.training.members import SliceStack
from mcnn.training.objectives import Classification, vote_shares
from mcnn.training.optimisers import SGD, AdamW
from mcnn.training.recipe import Recipe
from mcnn.training.scheduling import train_all
from mcnn.training.slices import SlicedSeries, WindowSlicing
from mcnn.training.voting import tally_slices
from mcnn.training.warps import Warping
from scripts.textbook import textbook_copy

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)
OBJECTIVE = Classification(2, 0.1)


def make_trainer(X, y, members, dtype=np.float32, **params):
    model = MCNNClassifier(**{"n_filters": 12, "max_steps": 30, "device": "cpu"} | params)
    trainer = model._trainer(as_panel(X.astype(dtype)), y, OBJECTIVE, members)
    network = trainer.network.to(trainer.data.values.dtype)
    return Trainer(network, trainer.data, y, members, trainer.recipe)


def train(*args, **params):
    trainer = make_trainer(*args, **params)
    sum(trainer.run())
    return trainer


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "params", [{}, {"early_stopping": True, "patience": 2}, {"batch_norm": False}]
)
def test_folds_in_one_batch_train_as_they_do_alone(waves, dtype, params):
    X, y = waves(n_cases=20)
    y = np.random.default_rng(0).permutation(y)  # Noise, so that folds stop at different checks.
    folds = stratified_folds(y, 3, seed=0)
    params = params | {"dtype": dtype}
    together = train(X, y, folds, **params)
    for index, fold in enumerate(folds):
        alone = train(X, y, [fold], **params)
        np.testing.assert_allclose(together.scores[index], alone.scores[0], rtol=1e-3)
        for name, tensor in alone.network.state_dict().items():
            batched = together.network.state_dict()[name][index]
            torch.testing.assert_close(batched, tensor[0], rtol=1e-3, atol=1e-4)


def test_trainers_on_separate_cores_come_in_order_and_stop_with_their_caller(waves, monkeypatch):
    X, y = waves()
    folds, taken = stratified_folds(y, 3, seed=0), []
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    lengths = [40, 3, 20, 5, 9, 2, 30, 7]

    def train_for(lengths):
        builders = [partial(make_trainer, X, y, folds, max_steps=n) for n in lengths]
        return train_all(builders, torch.device("cpu"), taken.append, cuda_graphs=True)

    trained = train_for(lengths)
    for trainer, n_steps in zip(trained, lengths, strict=True):
        assert trainer.seconds > 0
        assert np.array_equal(trainer.scores, train(X, y, folds, max_steps=n_steps).scores)
    assert sum(taken) == sum(lengths)

    earlier = set(threading.enumerate())
    trained = train_for([1, 100_000, 100_000])
    next(trained)
    trained.close()
    for thread in set(threading.enumerate()) - earlier:
        if "ThreadPool" in thread.name:
            thread.join()
    assert sum(taken) < 100_000


def test_training_follows_the_textbook_loop(waves):
    X, y = waves()
    trainer = make_trainer(X, y, stratified_folds(y, 3, seed=0)[:1], max_steps=8)
    textbook, recipe = textbook_copy(trainer.network), trainer.recipe
    optimiser = torch.optim.SGD(textbook.parameters(), 0, 0.9, weight_decay=1e-3, nesterov=True)
    plan = zip(trainer._cases[:, 0], trainer._draws[:, 0], recipe.schedule(), strict=True)
    for cases, starts, rate in plan:
        assert not set(cases.tolist()) & set(trainer.members[0].held_out)
        slices = np.stack([X[c, s : s + 36] for c, s in zip(cases, starts, strict=True)])
        outputs = textbook(torch.tensor(slices[:, None], dtype=torch.float32))
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(
            outputs, torch.tensor(y)[cases], label_smoothing=0.1
        ).backward()
        optimiser.step()
    sum(trainer.run())
    ours = dict(textbook_copy(trainer.network).named_parameters())
    torch.testing.assert_close(ours, dict(textbook.named_parameters()), rtol=1e-3, atol=1e-4)


def test_the_tally_counts_every_slice_of_unequal_series_once(waves):
    X, y = waves()
    network = train(X, y, stratified_folds(y, 2, seed=0)).network
    rng = np.random.default_rng(0)
    series = [rng.normal(size=length).astype(np.float32) for length in (36, 700, 41, 37, 1500)]
    panel = as_panel(series)
    data = SlicedSeries(panel._replace(values=panel.values.astype(np.float32)), 36, "cpu")
    rows = [np.array([4, 0, 2]), np.array([1, 3])]
    for member, tallies in enumerate(tally_slices(network, data, rows, OBJECTIVE)):
        textbook = textbook_copy(network, member).eval()
        for name, norm in zip(["local", "full", "hidden"], textbook.norms, strict=True):
            running = getattr(network, f"{name}_activation").running[member]
            norm.running_mean, norm.running_var = running.T.contiguous()
        for row, tally in zip(rows[member], tallies, strict=True):
            outputs = textbook(torch.tensor(series[row]).unfold(0, 36, 1)[:, None]).detach()
            votes = np.bincount(outputs.argmax(dim=1), minlength=2)
            np.testing.assert_allclose(tally, [*votes, *outputs.softmax(1).sum(0)], rtol=1e-4)


def test_the_majority_wins_and_probability_only_breaks_ties():
    tallies = np.array([[3, 2, 1.6, 3.4], [2, 2, 1.5, 2.5]])
    shares = vote_shares(tallies)
    assert shares.argmax(axis=1).tolist() == [0, 1]
    np.testing.assert_allclose(shares.sum(axis=1), 1)


@quick
@given(st.lists(st.integers(0, 5), min_size=1, max_size=40), st.integers(2, 6), st.integers(0, 99))
def test_folds_are_stratified_and_always_train_on_every_class(labels, n_folds, seed):
    y = np.array(labels)
    folds = stratified_folds(y, n_folds, seed)
    held_out = sorted(row for fold in folds for row in fold.held_out)
    assert held_out == np.flatnonzero(np.bincount(y)[y] > 1).tolist()
    for fold in folds:
        assert sorted([*fold.train, *fold.held_out]) == list(range(len(y)))
        assert set(y[fold.train]) == set(y)
        assert (
            np.bincount(y[fold.held_out], minlength=6) <= -(-np.bincount(y, minlength=6) // n_folds)
        ).all()


def test_early_stopping_keeps_each_members_best_check():
    network = SliceStack()
    network.weight = torch.nn.Parameter(torch.zeros(2, 1))
    stopping, verdicts = EarlyStopping(network, 2, patience=2), []
    for check, errors in enumerate([(0.3, 0.5), (0.4, 0.4), (0.4, 0.2), (0.0, 0.3), (0.0, 0.3)]):
        network.weight.data.fill_(check)
        verdicts.append(stopping.should_stop(np.array([[error, 1.0] for error in errors])))
    assert verdicts == [False, False, False, False, True]
    assert stopping.restore_best()[:, 0].tolist() == [0.3, 0.2]
    assert network.weight[:, 0].tolist() == [0, 2]


def test_early_stopping_restores_the_whole_of_an_ordinary_module():
    network = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4))
    stopping = EarlyStopping(network, 1, patience=2)
    for check, error in enumerate([0.3, 0.1, 0.2]):
        for tensor in network.state_dict().values():
            tensor.fill_(check)
        stopping.should_stop(np.array([[error, 1.0]]))
    stopping.restore_best()
    assert all((tensor == 1).all() for tensor in network.state_dict().values())


@pytest.mark.parametrize(
    ("optimiser", "reference"),
    [
        (AdamW(0.1), lambda weights: torch.optim.AdamW(weights, weight_decay=0.1)),
        (SGD(0.0, 0.1), lambda weights: torch.optim.SGD(weights, weight_decay=0.1)),
    ],
)
def test_an_ordinary_module_trains_as_in_torchs_own_loop(waves, optimiser, reference):
    X, y = waves()
    torch.manual_seed(0)
    layers = (
        torch.nn.Unflatten(2, (4, 10)),
        torch.nn.Conv2d(1, 3, 1),
        torch.nn.Conv2d(3, 2, (4, 10)),
    )
    # In this layout, a gradient's memory order differs from its parameter's.
    network = torch.nn.Sequential(*layers, torch.nn.Flatten()).to(memory_format=torch.channels_last)
    twin = deepcopy(network)
    theirs = reference(twin.parameters())
    data = SlicedSeries(as_panel(X.astype(np.float32)), 40, "cpu")
    recipe = Recipe(OBJECTIVE, optimiser, WindowSlicing(), 6, 8, 0.05, max_gradient_norm=0.1)
    trainer = Trainer(network, data, y, stratified_folds(y, 3, seed=0)[:1], recipe)
    for (cases,), rate in zip(trainer._cases, recipe.schedule(), strict=True):
        theirs.param_groups[0]["lr"] = rate
        theirs.zero_grad()
        outputs, targets = twin(data.values[cases]), torch.tensor(y)[cases]
        torch.nn.functional.cross_entropy(outputs, targets, label_smoothing=0.1).backward()
        torch.nn.utils.clip_grad_norm_(twin.parameters(), 0.1)
        theirs.step()
    sum(trainer.run())
    torch.testing.assert_close(network.state_dict(), twin.state_dict(), rtol=1e-3, atol=1e-4)


def test_an_ordinary_module_votes_on_slices_from_end_to_end():
    class Ends(torch.nn.Module):
        def forward(self, slices):
            return 50 * torch.stack([slices[:, 0, 0] == 0, slices[:, 0, -1] == 499], 1).float()

    panel = as_panel([np.arange(500.0), np.arange(40.0)])
    data = SlicedSeries(panel._replace(values=panel.values.astype(np.float32)), 40, "cpu")
    ((long, exact),) = tally_slices(Ends(), data, [np.arange(2)], OBJECTIVE)
    assert (long[:2].tolist(), exact[:2].tolist()) == ([184, 1], [1, 0])
    assert long[2] == pytest.approx(long[3])


def test_warped_slices_run_forwards_at_varying_speeds_and_stay_inside_their_series():
    panel = as_panel([np.arange(1.0, 101), np.arange(1.0, 301)])
    data = SlicedSeries(panel._replace(values=panel.values.astype(np.float32)), 90, "cpu")
    warping, cases = Warping(0, n_scaled=0, n_shifted=0), np.zeros((1, 500), int)
    draws = torch.from_numpy(warping.draw(data, cases, None))
    times = warping.cut(data, torch.from_numpy(cases), draws)[0, :, 0]
    assert set(times.diff().unique().tolist()) >= {0, 1, 2}
    assert (times.diff() >= 0).all()
    assert (times.min(), times.max()) == (1, 100)
