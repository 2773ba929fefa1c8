"""The fit loop, the vote, folds and early stopping."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mcnn import MCNNClassifier
from mcnn.data.preprocessing import as_panel
from mcnn.training.early_stopping import EarlyStopping
from mcnn.training.folds import stratified_folds
from mcnn.training.objectives import Classification
from mcnn.training.scheduling import train_all
from mcnn.training.slices import SlicedSeries
from mcnn.training.voting import pieces_per_batch, tally_slices
from scripts.textbook import textbook_copy

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)
OBJECTIVE = Classification(2, 0.1)


def make_trainer(X, y, members, dtype=np.float32, **params):
    model = MCNNClassifier(**{"n_filters": 12, "max_steps": 30, "device": "cpu"} | params)
    trainer = model._trainer(as_panel(X.astype(dtype)), y, OBJECTIVE, members)
    trainer.network.to(trainer.data.values.dtype)
    trainer.velocities = [torch.zeros_like(parameter) for parameter in trainer.parameters]
    return trainer


def train(*args, cuda_graphs=False, **params):
    (trainer,) = train_all([make_trainer(*args, **params)], lambda: None, cuda_graphs)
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


def test_training_follows_the_textbook_loop(waves):
    X, y = waves()
    trainer = make_trainer(X, y, stratified_folds(y, 3, seed=0)[:1], max_steps=8)
    textbook, recipe = textbook_copy(trainer.network), trainer.recipe
    optimiser = torch.optim.SGD(
        textbook.parameters(), 0, recipe.momentum, weight_decay=recipe.weight_decay, nesterov=True
    )
    for (cases, starts), rate in zip(trainer._draws[:, :, 0], recipe.schedule(), strict=True):
        assert not set(cases.tolist()) & set(trainer.members[0].held_out)
        slices = np.stack([X[c, s : s + 36] for c, s in zip(cases, starts, strict=True)])
        outputs = textbook(torch.tensor(slices[:, None], dtype=torch.float32))
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(
            outputs, torch.tensor(y)[cases], label_smoothing=0.1
        ).backward()
        optimiser.step()
        trainer.step()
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
    shares = OBJECTIVE.combine(tallies, np.array([5, 4]))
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
    network = torch.nn.Linear(1, 2, bias=False)  # A row for each of two members.
    stopping, verdicts = EarlyStopping(network, 2, patience=2), []
    for check, errors in enumerate([(0.3, 0.5), (0.4, 0.4), (0.4, 0.2), (0.0, 0.3), (0.0, 0.3)]):
        network.weight.data.fill_(check)
        verdicts.append(stopping.should_stop(np.array([[error, 1.0] for error in errors])))
    assert verdicts == [False, False, False, False, True]
    assert stopping.restore_best()[:, 0].tolist() == [0.3, 0.2]
    assert network.weight[:, 0].tolist() == [0, 2]


def test_gpu_batches_follow_free_memory():
    shape = MCNNClassifier(filter_ratio=0.2)._architecture(as_panel(np.zeros((1, 2844))), 2)
    small, large = (pieces_per_batch(shape, 3, 285, gigabytes * 2**30) for gigabytes in (5, 80))
    assert 1 <= small < large / 10


@pytest.mark.gpu
@pytest.mark.parametrize("cuda_graphs", [False, True])
def test_cuda_trains_as_the_cpu_does(waves, cuda_graphs):
    X, y = waves(length=200)
    folds = stratified_folds(y, 3, seed=0)
    cpu = train(X, y, folds, max_steps=10)
    cuda = train(X, y, folds, max_steps=10, device="cuda", cuda_graphs=cuda_graphs)
    np.testing.assert_allclose(cuda.scores, cpu.scores, rtol=1e-2)
    expected = cpu.network.state_dict()
    torch.testing.assert_close(cuda.network.cpu().state_dict(), expected, rtol=1e-2, atol=1e-3)
