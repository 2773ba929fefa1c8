"""A table of errors with the rules for ranking it: what every table and figure is drawn from."""

from dataclasses import astuple, dataclass, field, fields
from functools import cached_property

import pandas as pd

from mcnn.report.statistics import PairedTest, holm, paired_test, rank_rows, to_units

PUBLISHED = "published"
MEASURED = "measured"


@dataclass(frozen=True)
class Comparison:
    """Errors with a row per dataset and a column per method; NaN where there is no figure.

    Means, ranks and tests use only the `counted` datasets. Methods outside `ranked` stand beside
    the others without moving their ranks. Errors that agree to `decimals` places are tied.
    """

    errors: pd.DataFrame
    counted: list[str]
    ranked: list[str]
    control: str
    decimals: int
    origins: dict[str, str] = field(default_factory=dict)
    spread: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def units(self) -> pd.DataFrame:
        """The counted errors as whole numbers of the last decimal place."""
        counted = self.errors.loc[self.counted]
        return pd.DataFrame(to_units(counted, self.decimals), counted.index, counted.columns)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return pd.DataFrame(rank_rows(self.units[self.ranked]), self.counted, self.ranked)

    @cached_property
    def is_best(self) -> pd.DataFrame:
        return self.ranks.eq(self.ranks.min(axis=1), axis=0)

    @cached_property
    def mean_errors(self) -> pd.Series:
        """An unranked method has a mean only if it has every counted dataset."""
        counted = self.errors.loc[self.counted]
        return counted.mean().where(counted.notna().all() | counted.columns.isin(self.ranked))

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row per ranked method, the best mean rank first."""
        return pd.DataFrame(
            {
                "mean_rank": self.ranks.mean(),
                "n_best": self.is_best.sum(),
                "mean_error": self.mean_errors[self.ranked],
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
        """Each rival against the control; `better` counts the rival's wins."""
        rows = [astuple(self.test(rival, self.control)) for rival in self.rivals]
        tests = pd.DataFrame(rows, self.rivals, [column.name for column in fields(PairedTest)])
        for name in ("p_binomial", "p_wilcoxon"):
            tests[f"{name}_holm"] = holm(tests[name])
        return tests

    def pair(self, first: str, second: str) -> pd.DataFrame:
        """Two methods' errors on the counted datasets that both have; empty if one is absent."""
        return self.errors.reindex(index=self.counted, columns=[first, second]).dropna()
