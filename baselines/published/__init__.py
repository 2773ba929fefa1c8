"""Published test errors on the archive's default split. README.md here gives their sources."""

import csv
from importlib.resources import files

PAPER_DECIMALS = 3
MODERN_DECIMALS = 6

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
    """Today's classifiers, from HIVE-COTE 2 to ResNet, on 112 datasets."""
    return _read_errors("modern.csv")


def _read_errors(name: str) -> ErrorsByMethod:
    rows = _read_rows(name)
    methods = [column for column in rows[0] if column != "dataset"]
    return {
        method: {row["dataset"]: float(row[method]) for row in rows if row[method]}
        for method in methods
    }


def _read_rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((files(__name__) / name).read_text(encoding="utf-8").splitlines()))
