"""MCNN beside the paper's, without the pilot datasets: python -m scripts.without_pilot [REPORT]"""

import sys
from pathlib import Path

import pandas as pd

from mcnn.report.columns import PAPER_MCNN

# The recipe that tuning started from was chosen with these datasets' test errors in view.
PILOT_DATASETS = [
    "Adiac",
    "Beef",
    "ChlorineConcentration",
    "CricketX",
    "DiatomSizeReduction",
    "FacesUCR",
    "FiftyWords",
    "Fish",
]


def main(report: str = "results/reference") -> None:
    errors = pd.read_csv(Path(report, "table1.csv"), index_col="dataset")
    errors = errors.filter(regex=r"MCNN($| )").dropna(subset=PAPER_MCNN)
    others = errors.drop(PILOT_DATASETS, errors="ignore")
    print(f"Mean error on {len(others)} datasets", others.mean().round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
