import os
import subprocess
import sys
from importlib.resources import files
from importlib.util import find_spec

import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf
from sklearn.base import is_classifier

CONFIGS = files("mcnn.configs") / "model"

FIT_EACH = """
import sys
from hydra.utils import instantiate
from omegaconf import OmegaConf
import numpy as np

y = np.arange(6) % 2
waves = np.sin(np.outer(0.2 + y, np.arange(24)))
X = waves + np.random.default_rng(0).normal(scale=0.01, size=waves.shape)
for path in sys.argv[1:]:
    model = instantiate(OmegaConf.load(path), _convert_="all")
    few_trees = {"n_estimators": 30, "random_state": 0}
    model.set_params(**({"error_score": "raise"} if hasattr(model, "cv") else few_trees))
    print(model.fit(X, y).score(X, y))
"""


@pytest.mark.parametrize(
    "name", ["ed", "dtw", "dtwcv", "boss", "tsf", "prop", "se", "minirocket", "multirockethydra"]
)
def test_config_builds_a_classifier(name):
    if name != "ed":
        pytest.importorskip("aeon")
    assert is_classifier(instantiate(OmegaConf.load(CONFIGS / f"{name}.yaml"), _convert_="all"))


@pytest.mark.skipif(not find_spec("pyts"), reason="needs the baselines extra")
def test_pyts_configs_fit_short_series():
    paths = [CONFIGS / f"{name}.yaml" for name in ("bossvs", "saxvsm", "tsbf")]
    # pyts compiles all its kernels on import, unless Numba is off.
    scores = subprocess.check_output(
        [sys.executable, "-c", FIT_EACH, *paths], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    assert list(map(float, scores.split())) == [1, 1, 1]
