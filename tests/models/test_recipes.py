"""Stored runs are reused while `recipe_version` stays the same, so a recipe must not drift."""

import hashlib
import re
from importlib import import_module

import numpy as np
import pytest

import mcnn
from mcnn.models.multiscale import network

TRAINING = ["training.loop", "training.recipe", "training.voting", "data.scaling"]
# Each estimator's modules, and the hash of their constants under each recipe_version.
RECIPES = {
    "MCNNPlusClassifier": (
        [
            *TRAINING,
            "training.warps",
            "backends.cpu.kernels.banks",
            *(
                f"models.plus.{name}"
                for name in ("recipe", "banks", "calibration", "network", "views")
            ),
        ],
        {3: "0354d3414253"},
    ),
    "MCNNClassifierCV": (
        [
            *TRAINING,
            "training.search",
            "backends.cpu.kernels.normalise",
            *(f"models.multiscale.{name}" for name in ("slicing", "classifier_cv", "calibration")),
        ],
        {2: "82296a6aab63"},
    ),
    "NetworkClassifier": (
        [*TRAINING, "training.warps", "models.own.classifier"],
        {2: "73352a8a69cc"},
    ),
}
# These follow the processor, or only bound memory.
NO_PART = {
    "LANES",
    "BLOCK",
    "_BLOCK",
    "_BURST_VALUES",
    "_CPU_VALUES",
    "_GPU_VALUES",
    "_VALUES_PER_POINT",
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_changed_constant_needs_a_new_recipe_version(name):
    modules, hashes = RECIPES[name]
    constants = [
        (key, np.round(value, 9).tolist() if isinstance(value, np.ndarray) else value)
        for module in modules
        for key, value in sorted(vars(import_module(f"mcnn.{module}")).items())
        if key.isupper() and len(key) > 1 and key not in NO_PART and not isinstance(value, type)
    ]
    text = re.sub(r" at 0x\w+", "", repr(constants))
    found = hashlib.sha256(text.encode()).hexdigest()[:12]
    version = getattr(mcnn, name)().recipe_version
    assert hashes.get(version) == found, f"raise {name}.recipe_version, and list {found} under it"


def test_runs_from_before_the_standardised_start_are_not_reused():
    version = mcnn.MCNNClassifierCV(batch_norm=False).recipe_version
    assert (version, network._N_STARTING_SLICES) == (3, 128)
