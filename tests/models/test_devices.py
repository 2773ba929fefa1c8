"""Every model on a stand-in for a GPU, and the choice of a real one."""

import sys
import warnings

import numpy as np
import pytest
import torch
from mcnn.baselines.fcn import FCN
from mcnn.baselines.inception import Inception
from mcnn.baselines.lite import LITE
from mcnn.baselines.resnet import ResNet
from sklearn.base import clone
from stand_in import DEVICE, StandIn

import mcnn
from mcnn.errors import UserError
from mcnn.training import devices
from mcnn.training.steps import AutogradSteps

TINY = {"n_filters": 8, "max_steps": 3}
MODELS = [
    mcnn.MCNNClassifier(early_stopping=True, **TINY),
    mcnn.MCNNClassifierCV(filter_ratio=0.1, batch_size=8, **TINY),
    mcnn.CNNClassifier(batch_norm=False, **TINY),
    mcnn.MCNNRegressor(**TINY),
    mcnn.LTSClassifier(n_shapelets=4, max_steps=3),
    mcnn.MCNNPlusClassifier(n_networks=1, max_steps=3),
    *(
        mcnn.NetworkClassifier(
            network, max_steps=3, batch_size=4, early_stopping=network is FCN, learning_rate=1e-4
        )
        for network in (FCN, ResNet, Inception, LITE)
    ),
]
each_model = pytest.mark.parametrize(
    "model", MODELS, ids=lambda model: getattr(model, "network", type(model)).__name__
)


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def test_the_stand_in_keeps_a_gpus_rules():
    with StandIn() as device:
        there = torch.ones(3, device=DEVICE) * torch.tensor(2.0)
        assert device.transfers == []
        with pytest.raises(RuntimeError, match="same device"):
            there + torch.ones(3)
        with pytest.raises((RuntimeError, TypeError)):
            there.numpy()
        assert there[torch.tensor([0, 1])].sum().item() == there.cpu().to(DEVICE)[0].item() * 2
        assert len(device.transfers) == 5


@each_model
def test_all_is_on_the_device_no_step_touches_the_host_and_nothing_is_left(
    waves, monkeypatch, model
):
    X, y = waves()
    X[0, 30:] = np.nan
    expected = outputs(clone(model).set_params(device="cpu").fit(X, y), X)
    for name, module in list(sys.modules.items()):
        if name.startswith("mcnn.models") and hasattr(module, "resolve_device"):
            monkeypatch.setattr(module, "resolve_device", lambda name: DEVICE)
    step, steps = AutogradSteps.take, []

    def watched_step(*args):
        device.transfers.clear()
        before = device.n_operations
        step(*args)
        steps.append((device.n_operations > before, device.transfers.copy()))

    monkeypatch.setattr(AutogradSteps, "take", watched_step)
    with StandIn() as device:
        model = clone(model).fit(X, y)
        trained = device.n_operations
        found = outputs(model, X)
    assert device.n_operations > trained
    assert steps == [(True, [])] * max(3, len(steps))
    np.testing.assert_allclose(found, expected, atol=0.02)
    network = getattr(model, "network_", None) or model.networks_
    assert {tensor.device.type for tensor in network.state_dict().values()} == {"cpu"}


@pytest.mark.gpu
@each_model
def test_a_gpu_agrees_with_the_cpu_and_repeats_itself_with_or_without_graphs(
    waves, monkeypatch, replays, model
):
    X, y = waves()
    model = clone(model).set_params(max_steps=8, device="cuda")
    with_graphs = outputs(model.fit(X, y), X)
    assert replays
    assert getattr(model, "backend_", "cuda") == "cuda"

    replays.clear()
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    assert np.array_equal(outputs(model.set_params(cuda_graphs=False).fit(X, y), X), with_graphs)
    assert not replays
    assert torch.backends.cudnn.benchmark
    assert torch.backends.cuda.matmul.allow_tf32

    # Plain torch, so that a GPU's machine need not wait for the Numba kernels to compile.
    monkeypatch.setattr("mcnn.backends.cpu.backend.Cpu.accepts", lambda tensor: False)
    model.set_params(device="cpu")
    np.testing.assert_allclose(outputs(model, X), with_graphs, atol=1e-4)
    np.testing.assert_allclose(outputs(model.fit(X, y), X), with_graphs, atol=0.05)


@pytest.fixture
def gpus(monkeypatch):
    """Three that torch lists: one it has no kernels for, one that miscounts, and a good one."""
    real = devices._trial_step

    def trial_step(device):
        if device in ("cuda", "cuda:0"):
            warnings.warn("Found GPU0 which is of cuda capability 7.0", stacklevel=1)
            raise RuntimeError("CUDA error: no kernel image is available\nSearch for ...")
        return real("cpu") * (device != "cuda:1")

    monkeypatch.setattr(devices, "_trial_step", trial_step)
    visible = ["cuda:0", "cuda:1", "cuda:2"]
    monkeypatch.setattr(devices, "_visible_gpus", lambda: visible)
    for cached in (devices.find_fault, devices._usable):
        cached.cache_clear()
    yield visible
    for cached in (devices.find_fault, devices._usable):
        cached.cache_clear()


def test_auto_takes_only_a_gpu_that_trains(gpus, caplog):
    assert devices.working_gpus() == ["cuda:2"]
    assert str(devices.resolve_device("auto")) == "cuda:2"
    with pytest.raises(
        UserError, match=r"cuda cannot train \(CUDA error: no kernel image is available\)"
    ):
        devices.resolve_device("cuda")
    gpus.pop()
    assert str(devices.resolve_device("auto")) == "cpu"
    assert [record.getMessage()[:18] for record in caplog.records] == [
        "cuda:0 is not used",
        "cuda:1 is not used",
    ]
