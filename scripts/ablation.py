"""MCNN+ with each part taken out: python -m scripts.ablation

It runs the development datasets of UCR and UEA, each cut to `MAX_CASES` series a split.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import mcnn
from mcnn.data.archive.catalogue import development_datasets
from mcnn.data.pairs import Dataset
from mcnn.models.plus import recipe, stacking
from mcnn.models.plus.banks import POOLINGS
from mcnn.models.plus.views import VIEWS

MAX_CASES = 500
IRREGULAR = [
    "AllGestureWiimoteX",
    "DodgerLoopGame",
    "GestureMidAirD1",
    "MelbournePedestrian",
    "PickupGestureWiimoteZ",
]
# A dataset, and how many channels it is hidden among. The others hold its series, shuffled.
HIDDEN = {"ArrowHead": 8, "ECG200": 12, "PowerCons": 100, "ToeSegmentation1": 30}

# The views, and the names of heads, that each variant goes without.
REMOVED = {name: [name] for name in [*recipe.BANK_VIEWS, *POOLINGS, "values", "likeness"]}
REMOVED["spectrum, slope, values and likeness"] = [
    "spectrum",
    "series and slope",
    "values",
    "likeness",
]
# Changes to the recipe, or in lower case to the parameters, for several channels.
REFITTED: dict[str, dict[str, Any]] = {
    "one mix in each window": {"ONE_MIX_SHARE": 1},
    "no heads for the telling channels": {"FEW_CHANNELS": 0},
}


def errors(data: Dataset, seed: int, refitted: dict[str, dict[str, Any]]) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    train, test = (rng.permutation(len(y))[:MAX_CASES] for y in (data.y_train, data.y_test))
    X, y, X_test, y_test = data[0][train], data[1][train], data[2][test], data[3][test]

    def fit(changes: dict[str, Any]) -> Any:
        params = {key: value for key, value in changes.items() if key.islower()}
        with patch.dict(vars(recipe), changes):
            return mcnn.MCNNPlusClassifier(random_state=seed, channels_last=False, **params).fit(
                X, y
            )

    with (
        patch.object(stacking, "combine", wraps=stacking.combine) as combined,
        patch.object(stacking, "stack_heads", wraps=stacking.stack_heads) as stacked,
    ):
        model = fit({})
    held_out, cases = stacked.call_args_list[0].args
    readings = model._read(model._predict_input(X_test))
    keys, scores = zip(*_head_scores(combined.call_args.args[0], readings), strict=True)
    prior = np.unique(y, return_counts=True)[1] / len(y)

    def error(weights: np.ndarray, kept: Any = slice(None)) -> float:
        best = (prior + np.tensordot(weights, np.array(scores)[kept], 1)).argmax(axis=1)
        return float(np.mean(model.classes_[best] != y_test))

    found = {"MCNN+": error(stacking.stack_heads(held_out, cases))}
    found["equal weights"] = error(np.full(len(keys), 1 / len(keys)))
    variants = {
        f"no {label}": [not {*key[:2]} & {*names} for key in keys]
        for label, names in REMOVED.items()
    }
    variants["the least penalty alone"] = [place == 0 for _, _, place in keys]
    for label, marks in variants.items():
        found[label] = error(stacking.stack_heads(held_out[marks], cases), marks)
    return found | {label: 1 - fit(c).score(X_test, y_test) for label, c in refitted.items()}


def _head_scores(fitted: list[Any], readings: Any) -> Iterator[tuple[tuple[str, str, int], Any]]:
    for view, extractor, heads in fitted:
        features = extractor.features(VIEWS[view].of(readings, slice(None)))
        for name, columns, centre, solutions in heads:
            centred = (features[..., columns] - centre).reshape(len(features), -1)
            for place, (coefficients, intercept, _) in enumerate(solutions):
                yield (
                    (view.removeprefix("padded "), name, place),
                    centred @ coefficients + intercept,
                )


def hidden(data: Dataset, n_channels: int) -> Dataset:
    rng, pool = np.random.default_rng(0), np.concatenate([data.X_train, data.X_test])
    X_train, X_test = (
        np.hstack([X[:, None], pool[rng.integers(len(pool), size=(len(X), n_channels - 1))]])
        for X in (data.X_train, data.X_test)
    )
    return data._replace(X_train=X_train, X_test=X_test)


def run(group: str, source: str, options: argparse.Namespace, resample: int) -> dict[str, Any]:
    data = mcnn.load_dataset(source, resample=resample)
    refitted = {} if group == "univariate" else dict(REFITTED)
    if options.networks:
        refitted["with three networks"] = {"n_networks": 3}
    data = hidden(data, HIDDEN[source]) if group == "hidden" else data
    return {"group": group, "dataset": source} | errors(data, resample, refitted)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.ablation", description=__doc__)
    parser.add_argument("--resamples", type=int, default=3)
    parser.add_argument("--networks", action="store_true", help="also add networks, which is slow")
    parser.add_argument("--groups", nargs="+", default=["univariate", "multivariate", "hidden"])
    parser.add_argument("--out", type=Path, help="a CSV file for every dataset's errors")
    options = parser.parse_args()
    sources = {
        "univariate": development_datasets() + IRREGULAR,
        "multivariate": development_datasets("uea"),
        "hidden": list(HIDDEN),
    }
    table = pd.DataFrame(
        Parallel(-1)(
            delayed(run)(group, source, options, resample)
            for group in options.groups
            for source in sources[group]
            for resample in range(options.resamples)
        )
    )
    if options.out:
        table.to_csv(options.out, index=False)
    print(table.groupby("group", sort=False).mean(numeric_only=True).T.round(4).to_string())


if __name__ == "__main__":
    main()
