"""What a table of results holds beside errors, which way round it is, and which way is better."""

import re

import numpy as np
import pandas as pd

from mcnn.data.archive.catalogue import find_entry
from mcnn.errors import UserError

_SUMMARY_WORDS = (
    r"(arithmetic|geometric|mean|average|avg|median|total|grand|overall|sum|std|stdev|sd|min|max"
    r"|rank(s|ing)?|errors?|accuracy|best|worst|wins?|winning|times|ties|losses|mpce|number|of)"
)
SUMMARY_NAME = re.compile(rf"[\W_]*({_SUMMARY_WORDS}[\W_]*)+", re.IGNORECASE)
_SIZE_NAME = re.compile(
    r"(n|no|num|number|#)?[\W_]*(of )?(class(es)?|length|train|test|size|channels|dim(ension)?s?"
    r"|cases|id|year)([\W_]*(size|cases))?",
    re.IGNORECASE,
)
_DERIVED_NAME = re.compile(
    r"(^|[\W_])(std|stdev|sd|sem|se|var|ci|rank|time|seconds|diff|difference|delta|gain)([\W_]|$)|±",
    re.IGNORECASE,
)
_METHOD_NAME = re.compile(r"(method|model|classifier|algorithm|estimator)s?", re.IGNORECASE)
_MIN_VALUES_TO_MATCH = 3
_MAX_SUMMARIES = 6


def methods_by_datasets(values: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A row for each dataset and a column for each method, and nothing else. Adds to `notes`."""
    known_rows, known_columns = (
        sum(find_entry(name) is not None for name in names) for names in values.axes
    )
    is_turned = known_columns > max(known_rows, values.shape[1] / 2)
    if is_turned or (_METHOD_NAME.fullmatch(values.index.name or "") and not known_rows):
        notes.append("The table has a row for each method, and is read that way round.")
        values = values.T
    values = values.rename_axis(index=None, columns=None)
    numbers = values.astype(float)
    columns = [name for name in numbers if _is_not_a_method(name, numbers)]
    numbers = numbers.drop(columns=columns)
    rows = _summary_rows(numbers)
    numbers = numbers.drop(index=rows)
    columns += _summary_rows(numbers.T, by_name=False)
    notes += [f"The column {name} is not read as errors." for name in columns]
    notes += [f"The row {name} is not read as a dataset." for name in rows]
    return values.drop(index=rows, columns=columns).dropna(axis=1, how="all")


def as_errors(values: pd.DataFrame, accuracies: bool | None, headings: str) -> pd.DataFrame:
    """`accuracies=None` takes them for errors, unless they look like accuracies."""
    highest = values.max(axis=None)
    whole = 100 if highest > 1 else 1
    if accuracies:
        if highest > 100:
            raise UserError(f"{highest:g} is not an accuracy, which is out of 1 or 100")
        return whole - values
    median = values.stack().median()
    is_named = re.search(r"accurac|(?<![a-z])acc(?![a-z])", headings, re.IGNORECASE)
    if accuracies is None and (is_named or (highest <= 100 and median > whole / 2)):
        raise UserError(
            f"these values, with a median of {median:g}, may be accuracies; pass --accuracies if "
            "higher is better, or --no-accuracies if they are errors"
        )
    return values


def _is_not_a_method(name: str, numbers: pd.DataFrame) -> bool:
    """A dataset's size, or something worked out from the methods' columns."""
    if _SIZE_NAME.fullmatch(name) or SUMMARY_NAME.fullmatch(name):
        return True
    if _DERIVED_NAME.search(name):
        # Alone, "SE" or "Time-CNN" is a method. "A_std" names another column.
        stem = re.sub(r"^[\W_]+|[\W_]+$", "", _DERIVED_NAME.sub("", name))
        if stem in numbers.columns or (not stem and name.lower() != "se"):
            return True
    column, fractional = numbers[name].dropna(), numbers.loc[:, (numbers % 1 > 0).any()]
    if fractional.empty or name in fractional:
        return False
    # Counts, where the methods' errors are out of 1 or 100.
    highest = fractional.stack().median()
    return bool(column.min() >= 2 if highest <= 1 else highest <= 100 < column.max())


def _summary_rows(numbers: pd.DataFrame, by_name: bool = True) -> list[str]:
    """Those at the end that hold the means of the rows above, their mean ranks, or counts."""
    found = [name for name in numbers.index if by_name and SUMMARY_NAME.fullmatch(name)]
    numbers = numbers.drop(index=found)
    for first in range(max(2, len(numbers) - _MAX_SUMMARIES), len(numbers)):
        above, below = numbers.iloc[:first], numbers.iloc[first:]
        if all(_summarises(row, above) for _, row in below.iterrows()):
            return [*found, *below.index]
    return found


def _summarises(row: pd.Series, above: pd.DataFrame) -> bool:
    row = row.dropna()
    above = above[row.index]
    if len(row) < _MIN_VALUES_TO_MATCH or find_entry(str(row.name)):
        return False
    if above.max(axis=None) <= 1 < row.max():
        sum_of_ranks = len(row) * (len(row) + 1) / 2
        return bool((row % 1 == 0).all() or abs(row.sum() - sum_of_ranks) < 0.02 * len(row))
    # A mean agrees to its last written place, where the rows above differ by far more.
    places = next((n for n in range(2, 9) if np.allclose(row, row.round(n), rtol=0)), 9)
    tolerance = 0.51 * 10.0**-places
    is_mean = ((row - above.mean()).abs() <= tolerance).all()
    return bool(is_mean and above.std().median() > 6 * tolerance)
