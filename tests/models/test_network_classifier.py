"""A user's own network."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from contract import each_check
from torch import nn

import mcnn
from mcnn import NetworkClassifier
from mcnn.errors import UserError
from mcnn.models.own.building import find_class


class Dense(nn.Sequential):
    def __init__(self, n_channels, n_timepoints, n_classes, width=32, last=None):
        layers = nn.Linear(n_channels * n_timepoints, width), nn.ReLU(), nn.Dropout(0.1)
        super().__init__(nn.Flatten(), *layers, nn.Linear(width, n_classes), *filter(None, [last]))


class Awkward(nn.Module):
    """Recurrent, with a lazy layer, and with weights that are tied, frozen and unused."""

    def __init__(self, n_channels, n_classes):
        super().__init__()
        self.memory, self.head = nn.GRU(n_channels, 8, batch_first=True), nn.LazyLinear(n_classes)
        self.mix, self.unused = nn.Linear(8, 8), nn.Linear(2, 2)
        self.tied, self.frozen = self.mix, nn.Parameter(torch.ones(8), requires_grad=False)

    def forward(self, series):
        states = self.memory(series.mT)[0] * self.frozen
        return self.head(self.tied(self.mix(states).relu()).flatten(1))


@each_check(
    [NetworkClassifier(Dense, z_normalise=False, augment=False, max_steps=60, learning_rate=0.03)]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("network", [Dense, partial(Dense, width=9), Awkward])
def test_it_learns_irregular_series_and_loads_by_name(waves, tmp_path, network):
    X, y = waves(n_cases=40)
    X = [np.stack([row, -row])[:, : 40 - index % 5] for index, row in enumerate(X)]
    X[0][0, 5] = np.nan
    model = NetworkClassifier(network, n_networks=2, max_steps=60, learning_rate=0.01).fit(X, y)
    assert model.score(X, y) == 1
    model.save(tmp_path / "model")
    loaded = mcnn.load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_network_with_no_name_is_given_again_to_load(waves, tmp_path):
    def build(n_classes):
        return Dense(1, 40, n_classes)

    X, y = waves()
    model = NetworkClassifier(build, max_steps=5).fit(X, y)
    model.save(tmp_path / "model")
    with pytest.raises(UserError, match=r"load_model\(path, network="):
        mcnn.load_model(tmp_path / "model")
    loaded = NetworkClassifier.load(tmp_path / "model", network=build)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    for changed in (partial(Dense, width=5), partial(Dense, last=nn.Softplus())):
        with pytest.raises(UserError, match="not the network that this model was trained with"):
            mcnn.load_model(tmp_path / "model", network=changed)


def test_a_file_can_name_only_a_modules_class():
    with pytest.raises(UserError, match=r"not a torch\.nn\.Module"):
        find_class({"module": "builtins", "name": "print"})


def test_the_seed_fixes_dropout_between_threads_and_global_state_stays(waves):
    X, y = waves()
    before = torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(
            lambda seed: (
                NetworkClassifier(Dense, max_steps=20, random_state=seed).fit(X, y).predict_proba(X)
            ),
            [1, 1, 2],
        )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(torch.get_rng_state(), before)


def test_early_stopping_ends_a_run_that_only_overfits(waves):
    X, y = waves(n_cases=40)
    model = NetworkClassifier(Dense, early_stopping=True, patience=2, augment=False, max_steps=400)
    assert model.fit(X, np.random.default_rng(0).permutation(y)).n_steps_ < 400


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": lambda: Dense(1, 40, 5)}, r"n_classes\) = \(3, 2\), but returned \(3, 5\)"),
        ({"network": lambda: nn.Linear(40, 2)}, r"but returned \(3, 1, 2\)"),
        ({"network": lambda: nn.GRU(40, 2)}, "but returned a tuple"),
        ({"network": lambda: Dense(3, 40, 2)}, r"Dense fails on input .* = \(3, 1, 40\)"),
        ({"network": partial(Dense, last=nn.Softmax(1))}, "drop its softmax"),
        ({"network": Dense(1, 40, 2)}, "class, or a callable"),
        ({"network": None}, "class, or a callable"),
        ({"network": lambda: {}}, "must build a torch.nn.Module"),
        ({"network": Dense, "network_args": {"depth": 3}}, "cannot build Dense.*depth"),
        ({"network": Dense, "epochs": 0}, "epochs"),
    ],
)
def test_a_mistake_gets_one_line(waves, settings, message):
    with pytest.raises(UserError, match=message) as caught:
        NetworkClassifier(**settings).fit(*waves())
    assert "\n" not in str(caught.value)


class Pooled(nn.Module):
    """Treats its pooled features in a way that `fault` names."""

    def __init__(self, n_channels, n_classes, fault):
        super().__init__()
        self.filters, self.out = nn.Conv1d(n_channels, 8, 5), nn.Linear(8, n_classes)
        self.memory, self.gate, self.fault = nn.GRU(8, 8), nn.Parameter(torch.zeros(1)), fault

    def forward(self, series):
        found = self.filters(series).relu().amax(2, keepdim=True)
        pooled = {
            "squeeze": found.squeeze,
            "batch_first": lambda: self.memory(found.mT)[0],
            "size": lambda: found / len(found),
            "gated": lambda: found + self.gate * found.mean(0),
            "noise": lambda: found + torch.randn_like(found),
        }[self.fault]()
        return self.out(pooled.flatten(1) if pooled.ndim == 3 else pooled)


@pytest.mark.parametrize("fault", ["squeeze", "batch_first", "size", "gated"])
def test_a_network_that_depends_on_its_batch_is_refused_but_still_opens(
    waves, tmp_path, monkeypatch, fault
):
    X, y = waves()
    model = NetworkClassifier(Pooled, network_args={"fault": fault}, max_steps=10)
    with pytest.raises(UserError, match="bare squeeze" if fault == "squeeze" else "rest of its"):
        model.fit(X, y)
    monkeypatch.setattr("mcnn.models.own.classifier.check_independence", lambda *given: None)
    model.fit(X, y).save(tmp_path / "model")
    monkeypatch.undo()
    loaded = mcnn.load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_network_may_draw_random_numbers(waves):
    X, y = waves()
    model = NetworkClassifier(Pooled, network_args={"fault": "noise"}, max_steps=5).fit(X, y)
    assert model.predict(X[:1]).shape == (1,)


def test_the_manuals_example_runs(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "networks.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len(example.splitlines()) < 30
    (tmp_path / "tiny.py").write_text(example)
    output = subprocess.check_output([sys.executable, "tiny.py"], cwd=tmp_path, text=True)
    assert float(output) > 0.9
