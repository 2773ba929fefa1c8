"""Every configured baseline, fitted once through the harness on irregular multivariate series."""

import json
import os
import subprocess
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from mcnn.baselines.fcn import FCN
from mcnn.baselines.inception import Inception
from mcnn.baselines.lite import LITE
from mcnn.baselines.resnet import ResNet

FEW = "model.max_steps=30"
# Each model's library, and what makes it quick.
BASELINES = {
    "ed": ("mcnn",),
    "forest": ("mcnn", "model.n_estimators=30"),
    "lts": ("mcnn", FEW),
    "fcn": ("mcnn", FEW),
    "resnet": ("mcnn", FEW),
    "inceptiontime": ("mcnn", FEW, "model.n_networks=1"),
    "lite": ("mcnn", FEW, "model.n_networks=2"),
    "dtw": ("aeon",),
    "dtwcv": ("aeon",),
    "boss": ("aeon", "model.max_ensemble_size=3"),
    "tsf": ("aeon", "model.n_estimators=20"),
    "prop": ("aeon", "model.distance_measures=[dtw]", "model.proportion_of_param_options=0.02"),
    "se": ("aeon", "model.n_shapelet_samples=50", "model.max_shapelets=10"),
    "minirocket": ("aeon", "model.n_kernels=84"),
    "multirockethydra": ("aeon", "model.n_kernels=2", "model.n_groups=4"),
    "quant": ("aeon",),
    "bossvs": ("pyts",),
    "saxvsm": ("pyts",),
    "tsbf": ("pyts", "model.n_estimators=30"),
}
RUN_EACH = """
import json, sys
from mcnn.cli.main import main
for model, settings in json.loads(sys.argv[1]).items():
    main(["run", "dataset=./Waves", "tracking=none", "verbose=false", f"model={model}", *settings])
"""


def test_every_model_file_is_covered():
    configured = {Path(file.name).stem for file in (files("mcnn.configs") / "model").iterdir()}
    assert configured - BASELINES.keys() == {"mcnn", "cnn", "mcnn_strict", "mcnn_plus"}


@pytest.mark.parametrize("library", ["mcnn", "aeon", "pyts"])
def test_each_learns_from_series_with_gaps_channels_and_unequal_lengths(tmp_path, library):
    if not find_spec(library):
        pytest.skip("needs the baselines extra")
    rng = np.random.default_rng(0)
    (tmp_path / "Waves").mkdir()
    for split, n_cases in (("TRAIN", 12), ("TEST", 4)):
        lines = ["@classLabel true 0 1", "@data"]
        for case in range(n_cases):
            wave = np.sin(np.linspace(0, 5 + 12 * (case % 2), 16 - case % 3))
            channels = wave + rng.normal(0, 0.03, (2, len(wave)))
            channels[1, 4] = np.nan
            lines.append(":".join([*(",".join(map(str, row)) for row in channels), str(case % 2)]))
        (tmp_path / "Waves" / f"Waves_{split}.ts").write_text("\n".join(lines))

    chosen = {name: rest for name, (source, *rest) in BASELINES.items() if source == library}
    # Compiling these libraries' kernels takes minutes, and running them as Python seconds.
    environment = os.environ | ({} if library == "mcnn" else {"NUMBA_DISABLE_JIT": "1"})
    command = [sys.executable, "-c", RUN_EACH, json.dumps(chosen)]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    results = [json.loads(path.read_text()) for path in tmp_path.rglob("result.json")]
    assert {result["model"]: result["test_error"] for result in results} == dict.fromkeys(chosen, 0)


@pytest.mark.parametrize(
    ("network", "published"),
    [(FCN, 264_704), (ResNet, 504_000), (Inception, 420_192), (LITE, 9_814)],
)
def test_deep_baselines_have_the_published_number_of_parameters(network, published):
    # As the LITE paper counts them: trainable, for one channel, and without the last layer.
    *body, _ = network(n_channels=1, n_classes=2)
    weights = [weight for layer in body for weight in layer.parameters() if weight.requires_grad]
    assert sum(weight.numel() for weight in weights) == published
