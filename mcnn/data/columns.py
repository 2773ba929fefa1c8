"""What a table's columns hold: labels repeat and are not fractions, and an index counts."""

from copy import deepcopy

import numpy as np
import pandas as pd

from mcnn.data.labels import is_numeral
from mcnn.data.values import as_number


class Columns:
    """`numbers` has NaN for missing cells and for text, which `words` keeps by column."""

    def __init__(self, frame: pd.DataFrame, widths: np.ndarray) -> None:
        self.widths, self.width = widths, frame.shape[1]
        self.is_aligned = False
        self.numbers = np.full(frame.shape, np.nan)
        self.words: dict[int, np.ndarray] = {}  # "" where a cell is not text
        self.has_decimal_commas = False
        is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
        numeric = np.flatnonzero(is_numeric)
        for part in np.array_split(numeric, 1 + frame.size // 2**20):  # with no whole copy
            self.numbers[:, part] = frame.iloc[:, part].to_numpy(float, na_value=np.nan)
        for column in np.flatnonzero(~is_numeric).tolist():
            cells = frame[column].astype(object)
            codes, texts = pd.factorize(cells.where(cells.notna(), "").map(str))
            found = [as_number(t.replace(",", ".") if is_numeral(t) else t) for t in texts]
            self.has_decimal_commas |= any("," in text and is_numeral(text) for text in texts)
            self.numbers[:, column] = np.array(found, float)[codes]
            if None in found:
                words = [t.strip() if n is None else "" for t, n in zip(texts, found, strict=True)]
                self.words[column] = np.array(words, object)[codes]

    def __len__(self) -> int:
        return len(self.numbers)

    def with_last_cells_aligned(self) -> "Columns":
        """A copy in which each row's last cell has moved to the last column."""
        aligned, rows, ends = deepcopy(self), np.arange(len(self)), self.widths - 1
        aligned.is_aligned, aligned.widths = True, np.full(len(self), self.width)
        aligned.numbers[rows, ends] = np.nan
        aligned.numbers[:, -1] = self.numbers[rows, ends]
        last = np.full(len(self), "", object)
        for column, words in aligned.words.items():
            last[ends == column], words[ends == column] = words[ends == column], ""
        aligned.words[self.width - 1] = last
        aligned.words = {column: words for column, words in aligned.words.items() if words.any()}
        return aligned

    def is_text(self, column: int) -> bool:
        """More text than numbers. Less is a slip among values."""
        if column not in self.words:
            return False
        return (self.words[column] != "").sum() >= np.isfinite(self.numbers[:, column]).sum()

    def is_empty(self, column: int) -> bool:
        return column not in self.words and bool(np.isnan(self.numbers[:, column]).all())

    def is_whole(self, column: int) -> bool:
        values = self.numbers[:, column]
        return not self.is_empty(column) and bool((np.nan_to_num(values) % 1 == 0).all())

    def has_fractions(self, column: int) -> bool:
        """In most rows, as measurements have."""
        values = self.numbers[:, column]
        return bool(2 * (np.nan_to_num(values) % 1 != 0).sum() > np.isfinite(values).sum())

    def codes(self, column: int) -> np.ndarray:
        """Equal where the cells are."""
        cells = self.numbers[:, column].astype(object)
        if column in self.words:
            cells = np.where(self.words[column] != "", self.words[column], cells)
        return pd.factorize(cells, use_na_sentinel=False)[0]

    def n_distinct(self, column: int) -> int:
        return int(self.codes(column).max()) + 1

    def repeats(self, column: int) -> bool:
        """Two values or more, each in two rows on average."""
        return 2 <= self.n_distinct(column) <= len(self) / 2

    def counts(self, column: int) -> bool:
        """Up by one, with a fresh start at most now and then, as in files that were joined."""
        steps = np.diff(self.numbers[:, column])
        return len(self) > 2 and self.is_whole(column) and (steps == 1).mean() >= 0.9

    def is_discrete(self, column: int) -> bool:
        return self.is_text(column) or self.is_whole(column)


def is_evenly_spaced(values: np.ndarray) -> bool:
    """As times or wavelengths are."""
    with np.errstate(all="ignore"):
        steps = np.diff(values)
        return len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)
