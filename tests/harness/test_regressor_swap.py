"""On real-valued targets, a model file of ours means its regressor."""

from importlib.resources import files

import pytest
from hydra.utils import get_class

from mcnn.errors import UserError
from mcnn.harness.config import read_request
from mcnn.harness.models import REGRESSORS, build_estimator, for_task

SWAPPED = [
    path.name.removesuffix(".yaml")
    for path in (files("mcnn.configs") / "model").iterdir()
    if any(f"_target_: {name}\n" in path.read_text() for name in REGRESSORS)
]


def regressor(*overrides):
    with read_request(list(overrides)) as request:
        return build_estimator(for_task(request.config(request.jobs[0]), is_regression=True))


def test_every_model_file_builds_its_regressor():
    built = {name: regressor(f"model={name}") for name in SWAPPED}
    assert set(map(type, built.values())) == set(map(get_class, REGRESSORS.values()))
    assert (built["mcnn"].batch_norm, built["mcnn_strict"].batch_norm) == (True, False)


def test_a_classifiers_setting_from_the_user_is_refused():
    with pytest.raises(UserError, match=r"model\.label_smoothing is for classifying"):
        regressor("model=mcnn_strict", "model.label_smoothing=0.2")
