"""A table of results with the rules for ranking it: what every table and figure is drawn from."""

from dataclasses import astuple, dataclass, field, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mcnn.data.archive.catalogue import development_datasets
from mcnn.records.metrics import ERROR, Metric
from mcnn.report import statistics
from mcnn.report.statistics import PairedTest, holm, paired_test, rank_rows, to_units

PUBLISHED = "published"
MEASURED = "measured"


@dataclass(frozen=True)
class Comparison:
    """`errors` has the `metric`, with a row per dataset and a column per method, or NaN.

    Means, ranks and tests use only the `counted` datasets. Methods outside `ranked` stand beside
    the others without moving their ranks. Values that agree to `decimals` places are tied.
    """

    errors: pd.DataFrame
    counted: list[str]
    ranked: list[str]
    control: str
    decimals: int
    origins: dict[str, str] = field(default_factory=dict)
    spread: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)
    metric: Metric = ERROR

    @cached_property
    def _comparable(self) -> pd.DataFrame:
        """Logarithms where each dataset has its own unit, so that differences are ratios."""
        return np.log(self.errors.clip(lower=1e-300)) if self.metric.has_unit else self.errors

    @cached_property
    def all_units(self) -> pd.DataFrame:
        """Whole numbers of the last decimal place, of which lower is better."""
        units = to_units(self._comparable, self.decimals) * (
            -1 if self.metric.higher_is_better else 1
        )
        return pd.DataFrame(units, self.errors.index, self.errors.columns)

    @cached_property
    def units(self) -> pd.DataFrame:
        return self.all_units.loc[self.counted]

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return pd.DataFrame(rank_rows(self.units[self.ranked]), self.counted, self.ranked)

    @cached_property
    def is_best(self) -> pd.DataFrame:
        return self.ranks.eq(self.ranks.min(axis=1), axis=0)

    @property
    def mean_label(self) -> str:
        return f"{'geometric ' * self.metric.has_unit}mean {self.metric.label}"

    @property
    def mean_key(self) -> str:
        return f"mean_{self.metric.name}"

    def means(self, datasets: pd.Index | list[str]) -> pd.Series:
        means = self._comparable.loc[datasets].mean()
        return np.exp(means) if self.metric.has_unit else means

    @cached_property
    def mean_errors(self) -> pd.Series:
        """An unranked method has a mean only if it has every counted dataset."""
        is_whole = self.units.notna().all()
        return self.means(self.counted).where(is_whole | is_whole.index.isin(self.ranked))

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row per ranked method, the best mean rank first."""
        return pd.DataFrame(
            {
                "mean_rank": self.ranks.mean(),
                "n_best": self.is_best.sum(),
                self.mean_key: self.mean_errors[self.ranked],
                "n_datasets": self.ranks.count(),
            }
        ).sort_values("mean_rank", kind="stable")

    @property
    def rivals(self) -> list[str]:
        """The ranked methods other than the control, the best first."""
        return [method for method in self.standings.index if method != self.control]

    def test(self, method: str, against: str) -> PairedTest:
        return paired_test(self.units[method].to_numpy(), self.units[against].to_numpy())

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Each rival against the control; `better` counts the rival's wins, as in the paper."""
        rows = [astuple(self.test(rival, self.control)) for rival in self.rivals]
        tests = pd.DataFrame(rows, self.rivals, [column.name for column in fields(PairedTest)])
        for name in ("p_binomial", "p_wilcoxon"):
            tests[f"{name}_holm"] = holm(tests[name])
        return tests

    def verdict(self, rival: str, alpha: float) -> int:
        """Of the control against a rival, corrected for the number of rivals."""
        p_value = self.tests.at[rival, "p_wilcoxon_holm"]
        return self.leaning(self.control, rival) if p_value < alpha else 0

    def leaning(self, method: str, rival: str) -> int:
        """1 if `method` is the better by their signed ranks, and -1 if it is the worse."""
        return statistics.leaning((self.units[rival] - self.units[method]).to_numpy())

    def difference(self, method: str, rival: str) -> float:
        """The mean of `method` less that of `rival`, or over it where the metric has a unit."""
        mean = (self._comparable[method] - self._comparable[rival])[self.counted].mean()
        return float(np.exp(mean) if self.metric.has_unit else mean)

    def interval(self, method: str, rival: str, alpha: float) -> tuple[float, float]:
        """Of `difference`, over resamples of the datasets."""
        gaps = (self._comparable[method] - self._comparable[rival])[self.counted].dropna()
        ends = statistics.bootstrap_mean(gaps.to_numpy(), alpha)
        return tuple(np.exp(ends) if self.metric.has_unit else ends)

    def pair(self, first: str, second: str) -> pd.DataFrame:
        """Two methods' values on the counted datasets that both have; empty if one is absent."""
        return self.errors.reindex(index=self.counted, columns=[first, second]).dropna()


def development_apart(comparison: Comparison) -> dict[str, Comparison]:
    """The comparison on the "other" datasets and on the "development" ones, where it has any."""
    tuned_on = {
        name for archive in ("ucr", "uea", "tser") for name in development_datasets(archive)
    }
    parts = {
        "other": [name for name in comparison.counted if name not in tuned_on],
        "development": [name for name in comparison.counted if name in tuned_on],
    }
    return {key: replace(comparison, counted=names) for key, names in parts.items() if names}
