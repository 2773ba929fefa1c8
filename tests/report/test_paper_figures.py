"""The paper's own Table 1 must give the paper's ranks, counts, p-values and critical difference."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from mcnn.baselines import published

from mcnn.data.archive.catalogue import paper_datasets
from mcnn.report import statistics
from mcnn.report.errors_file import read_errors

TABLE_1 = Path(published.__file__).with_name("paper_table1.csv")

# Mean rank, #best, better, tie, worse, binomial p and Wilcoxon p, from Tables 1 and 2 of Cui, Chen
# and Chen. TSBF's #best and the binomial p of DTW, ED, DTWCV and TSBF are misprinted there.
PAPER = {
    "DTW": (10.05, 3, 5, 2, 37, 4.43e-7, 4.24e-7),
    "ED": (12.32, 1, 1, 1, 42, 1.00e-11, 1.54e-8),
    "DTWCV": (9.01, 1, 7, 1, 36, 8.96e-6, 3.24e-6),
    "FS": (12.88, 1, 1, 0, 43, 5.12e-12, 1.11e-8),
    "SV": (10.25, 2, 4, 3, 35, 3.35e-7, 2.48e-6),
    "BOSS": (5.40, 15, 16, 4, 24, 0.268, 0.0738),
    "SC": (8.76, 5, 5, 2, 37, 4.43e-7, 1.60e-5),
    "TSBF": (7.43, 5, 13, 1, 30, 0.0137, 0.0016),
    "TSF": (8.27, 2, 4, 1, 39, 3.10e-8, 5.08e-7),
    "BOSSVS": (8.61, 5, 8, 5, 31, 2.94e-4, 6.77e-5),
    "PROP": (6.00, 4, 11, 5, 28, 0.0095, 0.012),
    "LTS": (5.63, 6, 10, 4, 30, 0.0022, 0.016),
    "SE": (7.61, 2, 7, 1, 36, 8.96e-6, 8.90e-5),
    "COTE": (3.61, 11, 22, 2, 20, 0.878, 0.595),
}


@pytest.fixture(scope="module")
def table():
    return read_errors(TABLE_1)


@pytest.mark.parametrize("method", PAPER)
def test_each_baseline_has_its_printed_rank_counts_and_p_values(table, method):
    mean_rank, n_best, *counts, p_binomial, p_wilcoxon = PAPER[method]
    test = table.tests.loc[method]
    assert table.standings.at[method, "mean_rank"] == pytest.approx(mean_rank, abs=0.0151)
    assert table.standings.at[method, "n_best"] == n_best
    assert [test["better"], test["tie"], test["worse"]] == counts
    assert test["p_binomial"] == pytest.approx(p_binomial, rel=0.01, abs=0)
    # The paper let round-off hide tied differences, which moves its values by up to 5%.
    assert test["p_wilcoxon"] == pytest.approx(p_wilcoxon, rel=0.05, abs=0)
    raw = (table.errors[method] - table.errors["MCNN"]).to_numpy()
    assert statistics.wilcoxon_p(raw) == pytest.approx(p_wilcoxon, rel=0.03, abs=0)


def test_mcnn_has_its_printed_rank(table):
    assert table.standings.loc["MCNN"].tolist() == pytest.approx([3.9545, 10, 0.1349, 44], abs=1e-4)
    assert table.tests.at["COTE", "p_wilcoxon"] == pytest.approx(0.573, abs=5e-4)


@pytest.mark.parametrize(("alpha", "printed"), [(0.10, 3.01), (0.05, 3.23)])
def test_critical_difference(alpha, printed):
    assert statistics.critical_difference(15, 44, alpha) == pytest.approx(printed, abs=0.005)


def test_nemenyi_and_wilcoxon_holm_agree_with_scikit_posthocs(table):
    units = table.units[["ED", "BOSS", "TSF", "PROP", "COTE", "MCNN"]]
    mean_ranks = statistics.rank_rows(units).mean(axis=0)
    differs = abs(mean_ranks[:, None] - mean_ranks) > statistics.critical_difference(6, 44, 0.05)
    np.testing.assert_array_equal(differs, scikit_posthocs.posthoc_nemenyi_friedman(units) < 0.05)

    theirs = scikit_posthocs.posthoc_wilcoxon(
        units.to_numpy().T.tolist(), correction=True, p_adjust="holm"
    )
    np.testing.assert_allclose(statistics.wilcoxon_holm_matrix(units.to_numpy()), theirs)


def test_corrections_change_eight_cells_and_the_printed_table_stays():
    corrected = pd.DataFrame(published.paper_errors())
    printed = pd.DataFrame(published.paper_errors(as_printed=True))
    assert (corrected.fillna(0) != printed.fillna(0)).sum(axis=None) == 8
    assert (corrected.at["Beef", "ED"], printed.at["Beef", "ED"]) == (0.333, 0.467)
    assert set(corrected.index) == set(paper_datasets())
    assert (published.paper_error("Adiac"), published.paper_error("Car")) == (0.231, None)


def test_published_errors_equal_their_sources(shared):
    assert TABLE_1.read_text() == (shared / "paper/table1_as_printed.csv").read_text()
    modern = pd.read_csv(shared / "published/modern_default_split.csv", index_col=0)
    np.testing.assert_allclose(pd.DataFrame(published.modern_errors()).loc[modern.index], modern)
    assert len(published.modern_errors()["HC2"]) == 112
    archive = pd.read_csv(shared / "published/archive.csv", index_col=0)
    with TABLE_1.with_name("paper_corrections.csv").open() as file:
        for cell in csv.DictReader(file):
            figure = archive.at[cell["dataset"], f"{cell['method'].lower()}_error"]
            assert float(cell["error"]) == statistics.to_units(float(figure), 3) / 1000
