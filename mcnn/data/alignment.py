"""Put what is given for each series (labels, weights, groups) in the order of the series."""

from typing import Any

import numpy as np
import pandas as pd

from mcnn.data.indexed import Cases, counts_rows
from mcnn.errors import UserError


def aligned(cases: Cases, **columns: Any) -> list[Any]:
    """Each of `columns`, by its index if it has one. Where X has none, the first index leads."""
    index, leader, found = cases.ids, "X", []
    for name, values in columns.items():
        own = values.index if isinstance(values, pd.Series | pd.DataFrame) else None
        if index is None:
            index, leader = own, name
        elif cases.were_sorted and values is not None and (own is None or set(own) != set(index)):
            raise UserError(
                f"X's rows are shuffled, so it is unclear which case each value of {name} is for; "
                f"give {name} as a Series with the cases as its index, or pass X.sort_index()"
            )
        # Another length is refused later, with both counts.
        elif own is not None and len(own) == len(index) and not own.equals(index):
            values = _by_index(values, name, index, leader, cases)
        found.append(values)
    return found


def _by_index(values: Any, name: str, index: pd.Index, leader: str, cases: Cases) -> Any:
    own, by_position = values.index, f"if they are in the same order, pass {name}.to_numpy()"
    if odd := sorted(set(index) ^ set(own), key=str):
        if _is_default(own) or not (cases.is_stacked or _both_hold_ids(index, own)):
            return values
        raise UserError(
            f"the indexes of {leader} and {name} differ: only one holds {odd[0]!r}; {by_position}"
        )
    other_order = f"{name}'s index is {leader}'s in another order"
    if own.has_duplicates:
        raise UserError(f"{other_order}, and repeats, so they cannot be matched; {by_position}")
    moved = values.iloc[own.get_indexer(index)]
    has_default = _is_default(own) or (_is_default(index) and not cases.is_stacked)
    if has_default and not cases.were_sorted and not np.array_equal(moved, values):
        raise UserError(
            f"{other_order}, but one of them is 0, 1, 2, ..., which may mean nothing; to match "
            f"them by index, reorder {name} with .loc, or {by_position}"
        )
    return moved


def _is_default(index: pd.Index) -> bool:
    return counts_rows(index) and index.equals(pd.RangeIndex(len(index)))


def _both_hold_ids(first: pd.Index, second: pd.Index) -> bool:
    """Row numbers start low, and after one split of both they are unrelated or in step."""
    if not (counts_rows(first) or counts_rows(second)):
        return True
    if not first.dtype.kind == second.dtype.kind == "i":
        return False
    are_high = min(first.min(), second.min()) > len(first)
    return are_high and first.isin(second).mean() > 0.5 and np.ptp(first - second) > 0
