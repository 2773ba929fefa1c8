"""MCNN+ as its users meet it."""

import numpy as np
import pytest
import torch
from contract import each_check

import mcnn
from mcnn import MCNNPlusClassifier
from mcnn.errors import UserError
from mcnn.models.plus import recipe

SMALL = {"n_networks": 2, "max_steps": 10}


@pytest.fixture
def few_banks(monkeypatch):
    """A tenth of the work, for tests that are not about accuracy."""
    monkeypatch.setattr(recipe, "SCALES_PER_BAND", 1)
    monkeypatch.setattr(recipe, "BANK_VIEWS", ["series and slope"])


def tones(lengths, n_channels=1, seed=0):
    """Noise, with a slow or a fast wave in the last channel."""
    rng = np.random.default_rng(seed)
    y = np.resize(["slow", "fast"], len(lengths))
    X = [0.3 * rng.standard_normal((n_channels, length)) for length in lengths]
    for case, label in zip(X, y, strict=True):
        cycles = np.linspace(0, 2 if label == "slow" else 6, case.shape[1]) + rng.random()
        case[-1] += np.sin(2 * np.pi * cycles)
    return X, y


@pytest.mark.usefixtures("few_banks")
@each_check(
    [MCNNPlusClassifier(n_networks=1, max_steps=2, z_normalise=False), mcnn.MCNNPlusRegressor()]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_each_half_learns_real_data():
    X_train, y_train, X_test, y_test = mcnn.load_dataset("GunPoint")
    model = MCNNPlusClassifier(n_networks=1).fit(X_train, y_train)
    for weight in 0, 1:
        assert model.set_params(network_weight=weight).score(X_test, y_test) > 0.95


def test_irregular_multivariate_series_survive_saving(tmp_path):
    X, y = tones([*range(40, 70), 3, 400], n_channels=4)
    X[0][0], X[1][-1, 5:8], X[2][:] = np.nan, np.nan, 7.0
    model = MCNNPlusClassifier(**SMALL).fit(X, y)
    X_new, y_new = tones(range(35, 95, 3), n_channels=4, seed=1)
    assert model.score(X_new, y_new) >= 0.95

    model.save(tmp_path / "model.safetensors")
    loaded = MCNNPlusClassifier.load(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(loaded.predict_proba(X_new), model.predict_proba(X_new))
    assert loaded.head_weights_ == model.head_weights_


@pytest.mark.usefixtures("few_banks")
@pytest.mark.parametrize("length", [1, 2, 9, 10, 16, 17, 18, 19, 700])
def test_any_length_with_classes_of_one(length):
    X = np.random.default_rng(0).standard_normal((3, length))
    model = MCNNPlusClassifier(z_normalise=False, **SMALL).fit(X, [5, 6, 7])
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.predict(X).tolist() == [5, 6, 7]


def test_constant_series_get_the_commonest_class():
    model = MCNNPlusClassifier(**SMALL).fit(np.ones((8, 30)), [0, 0] + [1] * 6)
    assert np.isfinite(model.predict_proba(np.arange(30.0)[None])).all()
    assert model.predict(np.ones((1, 30))).tolist() == [1]


@pytest.mark.usefixtures("few_banks")
def test_series_beyond_the_first_batch_still_teach_the_heads(monkeypatch):
    monkeypatch.setattr(recipe, "BANK_VIEWS", [])
    monkeypatch.setattr(recipe, "N_JUDGES", 40)
    monkeypatch.setattr(recipe, "MAX_LANDMARKS", 40)
    X = np.random.default_rng(0).standard_normal((3000, 30))
    y = X[:, ::2].sum(axis=1) > X[:, 1::2].sum(axis=1)
    models = (MCNNPlusClassifier().fit(X[:n], y[:n]) for n in (40, 200, 2000))
    few, more, many = (model.score(X[2000:], y[2000:]) for model in models)
    assert few < more < many > 0.9


def test_one_telling_channel_among_sixty():
    X, y, X_test, y_test = mcnn.load_dataset("ItalyPowerDemand")
    rng = np.random.default_rng(0)
    X, X_test = (
        np.insert(X_test[rng.integers(len(X_test), size=(len(A), 59))], 7, A, axis=1)
        for A in (X, X_test[:200])
    )
    assert MCNNPlusClassifier(channels_last=False).fit(X, y).score(X_test, y_test[:200]) > 0.92


def test_the_number_of_threads_changes_no_prediction(monkeypatch):
    X, y = tones([30] * 40)
    alone = MCNNPlusClassifier().fit(X, y).predict_proba(X)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    np.testing.assert_array_equal(MCNNPlusClassifier().fit(X, y).predict_proba(X), alone)


@pytest.mark.usefixtures("few_banks")
def test_the_seed_alone_fixes_the_result_and_global_state_is_untouched():
    def global_state():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()

    X, y = tones([30] * 10)
    before = global_state()
    first, again, other = (
        MCNNPlusClassifier(random_state=seed, **SMALL).fit(X, y).predict_proba(X)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert global_state() == before


@pytest.mark.parametrize(
    "setting", [{"n_networks": -1}, {"network_weight": 2}, {"max_steps": 0}, {"device": "tpu"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=next(iter(setting))):
        MCNNPlusClassifier(**setting).fit(*tones([30] * 4))


@pytest.mark.parametrize(
    "damage",
    [
        lambda bank: bank._replace(taps=bank.taps[..., :100]),
        lambda bank: bank._replace(radii=bank.radii.astype(np.float64)),
        lambda bank: bank._replace(geometry=bank.geometry + np.array([1000, 0, 0, 0])),
        lambda bank: bank._replace(geometry=-bank.geometry),
        lambda bank: bank._replace(geometry=bank.geometry - np.array([0, 0, 50, 0])),
        lambda bank: bank._replace(geometry=bank.geometry * np.array([1, 1, 1, 0])),
        lambda bank: bank._replace(mixes=bank.mixes[:, :0]),
        lambda bank: bank._replace(mixes=np.tile(bank.mixes, 3)),
    ],
)
def test_saved_banks_that_do_not_fit_never_reach_a_kernel(tmp_path, damage):
    model = MCNNPlusClassifier(n_networks=0).fit(*tones([30] * 4))
    part = model.wide_.parts.pop()
    model.wide_.parts.append(part._replace(extractor=damage(part.extractor)))
    model.save(tmp_path / "model")
    with pytest.raises(UserError, match="weights do not fit"):
        mcnn.load_model(tmp_path / "model")
