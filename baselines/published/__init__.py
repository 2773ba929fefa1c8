"""Published results on the archives. README.md here gives their sources."""

import csv
import lzma
from functools import cache
from importlib.resources import files

PAPER_DECIMALS = 3
MODERN_DECIMALS = 6

# The methods that a report compares with, unless it is told which.
LEADERS = {
    "ucr": [
        *("HC2", "MultiRocketHydra", "ROCKET", "MiniRocket", "InceptionTime", "H-InceptionTime"),
        *("LITETime", "WEASEL2", "RDST", "QUANT", "ResNet"),
    ],
    "uea": ["HC2", "ROCKET", "Arsenal", "DrCIF", "CIF", "STC", "TDE", "ResNet", "1NN-DTW-D"],
    "tser": [
        *("DrCIF", "FreshPRINCE", "RotF", "TSF", "InceptionTime", "MultiRocket", "ROCKET"),
        *("ResNet", "XGBoost"),
    ],
}
# tsml-eval's spellings, where they differ by more than case and dashes.
ALIASES = {"MR-Hydra": "MultiRocketHydra", "MR": "MultiRocket", "InceptionT": "InceptionTime"}

ErrorsByMethod = dict[str, dict[str, float]]
"""`errors[method][dataset]`. A method has no entry for a dataset that it was not run on."""


def paper_errors(*, as_printed: bool = False) -> ErrorsByMethod:
    """Table 1 of the MCNN paper, with its known misprints corrected unless `as_printed`."""
    errors = _read_errors("paper_table1.csv")
    if not as_printed:
        for cell in _read_rows("paper_corrections.csv"):
            errors[cell["method"]][cell["dataset"]] = float(cell["error"])
    return errors


def paper_error(dataset: str) -> float | None:
    """The paper's MCNN error on `dataset` (its 2018 name), or None if it is not one of the 44."""
    return paper_errors()["MCNN"].get(dataset)


def modern_errors() -> ErrorsByMethod:
    """Today's classifiers, from HIVE-COTE 2 to ResNet, on the default split of 112 datasets."""
    results = resampled_errors("ucr")
    datasets = [d for d in results["HC2"] if all(d in results[name] for name in LEADERS["ucr"])]
    return {name: {d: results[name][d][0] for d in datasets} for name in LEADERS["ucr"]}


@cache
def resampled_errors(archive: str) -> dict[str, dict[str, list[float]]]:
    """`errors[method][dataset]` on "ucr", "uea" or "tser": up to 30 splits, the default first.

    For "tser" they are RMSEs.
    """
    text = lzma.decompress((files(__name__) / "resamples.csv.xz").read_bytes()).decode()
    errors: dict[str, dict[str, list[float]]] = {}
    for source, method, dataset, *cells in csv.reader(text.splitlines()):
        if source == archive:
            values = map(float, filter(None, cells))
            errors.setdefault(method, {})[dataset] = [
                value if archive == "tser" else round(1 - value, MODERN_DECIMALS)
                for value in values
            ]
    return errors


@cache
def descriptions() -> dict[str, str]:
    """What each method's name stands for."""
    return {row["method"]: row["description"] for row in _read_rows("methods.csv")}


def _read_errors(name: str) -> ErrorsByMethod:
    rows = _read_rows(name)
    methods = [column for column in rows[0] if column != "dataset"]
    return {
        method: {row["dataset"]: float(row[method]) for row in rows if row[method]}
        for method in methods
    }


@cache
def _read_rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((files(__name__) / name).read_text(encoding="utf-8").splitlines()))
