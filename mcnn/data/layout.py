"""Which columns of a table with a series in each row hold its labels, and which its values."""

import re
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from mcnn.data.columns import Columns
from mcnn.data.header import LABEL_NAME, Family
from mcnn.data.labels import Labels
from mcnn.data.reading import Wanted
from mcnn.data.roles import renames, subject_columns
from mcnn.errors import UserError

_INDEX_NAME = re.compile(r"|unnamed: \d(\.\d)?|index|((series|sample|case|row)[ _.-]?)?id")
_SET_IT = "set data.label_column (in Python, label_column) to its name, or to first or last"
_MIN_ROWS_TO_DOUBT = 10


class Layout(NamedTuple):
    header: list[str] | None
    width: int
    label: int | None
    left_out: list[int]
    channels: list[list[int]] | None  # None where every other column is a point of one series

    def value_columns(self, width: int) -> list[list[int]]:
        """For each channel, in a table of this layout and `width`."""
        taken = {self.label, *self.left_out}
        return self.channels or [[column for column in range(width) if column not in taken]]


def find_layout(
    columns: Columns, header: list[str] | None, channels: list[Family], wanted: Wanted
) -> Layout:
    names = [name.lower() for name in header] if header else None
    numbered = [column for family in channels for column in family.columns]
    width = columns.width
    filled = [c for c in range(width) if names or c or not columns.is_empty(c)]
    others = sorted(set(filled) - set(numbered))
    label = _named_label(header, others, wanted.label_column)
    left_out = [c for c in _index_columns(columns, names, others, wanted) if c != label]
    left_out += _keys(
        columns,
        names or [],
        [c for c in others if c not in (label, *left_out)],
        label,
        channels,
        wanted,
    )
    others = [column for column in others if column not in left_out]
    rest = [column for column in filled if column not in left_out]

    if not rest:
        raise UserError("no series found; each line must hold one whole series")
    if label is None and wanted.label_column:
        label = rest[0] if wanted.label_column == "first" else rest[-1]
    elif label is None and channels and others:
        label = _label_beside_series(columns, names or [], others, wanted.labels)
    elif label is None and _has_labels(columns, rest, wanted):
        label = _label_at_an_end(columns, rest, names, wanted)

    if channels:
        left_out += [column for column in others if column != label]
        values = [[c for c in family.columns if c != label] for family in channels]
        return Layout(header, width, label, sorted(left_out), values)
    if names or wanted.label_column:
        left_out += _strangers(columns, [column for column in rest if column != label])
    if label is not None and len(points := [column for column in rest if column != label]) > 2:
        left_out += [end for end in (points[0], points[-1]) if _is_code(columns, end, label)]
    return Layout(header, width, label, sorted({*left_out, *range(filled[0])}), None)


def _keys(
    columns: Columns,
    names: list[str],
    spare: list[int],
    label: int | None,
    channels: list[Family],
    wanted: Wanted,
) -> list[int]:
    """Subjects and ids, which are never values. A subject is the label if nothing else can be."""
    if not names:
        return []
    asked = [name.lower() for name in (wanted.group_column, wanted.id_column) if name]
    keys = [c for c in spare if names[c] in asked]
    ends = {"first": spare[:1], "last": spare[-1:]}.get(wanted.label_column or "", [])
    subjects = [c for c in spare if subject_columns([names[c]]) and c not in (*keys, *ends)]
    rivals = [
        c for c in spare if c not in (*keys, *subjects) and (channels or _stands_out(columns, c))
    ]
    return keys + subjects * bool(label is not None or rivals or ends or wanted.labels is False)


def _named_label(header: list[str] | None, others: list[int], asked: str | None) -> int | None:
    names = [name.lower() for name in header or []]
    if asked in ("first", "last") and asked not in names:
        return None
    if asked:
        if not header:
            raise UserError(f"there is no header to name {asked!r}; use first or last")
        found = [c for c, name in enumerate(header) if name == asked]
        found = found or [c for c, name in enumerate(names) if name == asked.lower()]
        if len(found) != 1:
            listed = ", ".join(header if len(header) < 9 else [*header[:4], "...", *header[-4:]])
            raise UserError(f"{len(found) or 'no'} columns are called {asked!r} among {listed}")
        return found[0]
    found = [column for column in others if names and LABEL_NAME.fullmatch(names[column])]
    found = [column for column in found if names[column] != "y"] or found * ("x" not in names)
    if len(found) > 1:
        raise _ambiguous([repr(names[column]) for column in found])
    return found[0] if found else None


def _index_columns(
    columns: Columns, names: list[str] | None, others: list[int], wanted: Wanted
) -> list[int]:
    """Leading columns that only identify a row, as pandas and R write them."""
    leading = takewhile(lambda column: column < 2, others)
    return list(takewhile(lambda c: _is_index(columns, c, names, others, wanted), leading))


def _is_index(
    columns: Columns, column: int, names: list[str] | None, others: list[int], wanted: Wanted
) -> bool:
    later = [other for other in others if other > column]
    is_unique = columns.n_distinct(column) == len(columns) and columns.is_discrete(column)
    # Among whole values, any column may happen to be unique.
    is_odd = columns.is_text(column) or any(
        map(columns.has_fractions, range(column + 1, min(column + 4, columns.width)))
    )
    could_be = columns.counts(column) or (is_unique and is_odd)
    label_follows = names and any(LABEL_NAME.fullmatch(names[other]) for other in later)
    if names and _INDEX_NAME.fullmatch(names[column]):
        if names[column] or label_follows or any(_stands_out(columns, c) for c in later):
            return True
        # An unnamed column holds the labels, if nothing else can.
        from_zero = columns.numbers[0, column] == 0
        return could_be and (
            from_zero or wanted.labels is not True or _stands_out(columns, column + 1)
        )
    if wanted.label_column == "first" or wanted.labels is False or len(columns) <= 3:
        return False
    # Labels count too where each class has one series, so other labels must be in sight.
    ends = [*later[:1], *later[-1:]]
    if later and columns.counts(column) and _beside_fractions(columns, later[0]):
        return columns.n_distinct(later[0]) > 1
    if len(columns) < _MIN_ROWS_TO_DOUBT:
        ends = [c for c in ends if columns.is_text(c) or _beside_fractions(columns, c)]
        if not (names or columns.counts(column) or columns.is_text(column)):
            ends = list(filter(columns.is_text, ends))  # A few labels may well all differ.
    return could_be and bool(
        label_follows or any(columns.repeats(c) and _stands_out(columns, c) for c in ends)
    )


def _label_beside_series(
    columns: Columns, names: list[str], others: list[int], labels: Labels
) -> int | None:
    """Among the columns beside t1, t2, t3, ..."""
    others = [column for column in others if not columns.is_empty(column)]
    likely = [c for c in others if columns.is_discrete(c) and columns.n_distinct(c) > 1]
    likely = [column for column in likely if columns.repeats(column)] or likely or others
    if len(likely) == 1 or (labels is not True and not likely):
        return next(iter(likely), None)
    if labels is not True:
        return None  # The series are clear, and they are all that is needed.
    raise _ambiguous([repr(names[column]) for column in likely]) if likely else _no_labels()


def _has_labels(columns: Columns, rest: list[int], wanted: Wanted) -> bool:
    if wanted.labels != "auto":
        return bool(wanted.labels)
    if columns.is_text(rest[0]) or columns.is_text(rest[-1]):
        return True
    widths, expected = set((columns.widths - rest[0]).tolist()), wanted.n_timepoints
    if expected is not None and widths in ({expected}, {expected + 1}):
        return widths != {expected}
    found = " to ".join(map(str, sorted({min(widths), max(widths)})))
    cause = f"rows have {found} cells and the model's series had {expected} points"
    raise UserError(
        "cannot tell if a column holds labels, as "
        f"{'no series length is expected' if expected is None else cause}; "
        "pass --labels or --no-labels (in Python, labels=True or False)"
    )


def _label_at_an_end(
    columns: Columns, rest: list[int], names: list[str] | None, wanted: Wanted
) -> int:
    """Where no name marks it. The first column has the benefit of any doubt, as in the archive."""
    if len(rest) == 1:
        return rest[0]
    first, second, last = rest[0], rest[1], rest[-1]
    can_doubt = len(columns) >= _MIN_ROWS_TO_DOUBT
    rivals = [c for c in dict.fromkeys([second, last]) if _is_plainly_classes(columns, c)]
    is_apart = columns.is_text(first) or not columns.is_whole(second) or second in rivals
    if can_doubt and rivals and columns.is_discrete(first) and is_apart:
        raise _ambiguous([repr(names[c]) if names else f"column {c + 1}" for c in (first, *rivals)])
    if text := [column for column in (first, last) if columns.is_text(column)]:
        return text[0]
    if not columns.is_whole(first):
        return _label_beside_fractions(columns, rest, wanted)
    if not can_doubt or _stands_out(columns, first):
        return first
    # Among whole values, labels show only by being few, by repeating, or by lying close.
    if _stands_out(columns, last) and columns.n_distinct(first) > 2 * columns.n_distinct(last):
        return last
    is_dense = np.ptp(columns.numbers[:, first]) < len(columns)
    if columns.repeats(first) or is_dense or wanted.labels == "auto":
        return first
    raise _no_labels()


def _label_beside_fractions(columns: Columns, rest: list[int], wanted: Wanted) -> int:
    """Where the first column has some."""
    first, last = rest[0], rest[-1]
    is_apart = columns.is_whole(last) and not columns.is_whole(rest[-2])
    if (is_apart or _stands_out(columns, last)) and columns.n_distinct(last) > 1:
        return last
    # A regressor's targets are fractions, and a few classes may be.
    if wanted.labels == "auto" or _stands_out(columns, first) or not columns.has_fractions(first):
        return first
    raise _no_labels()


def _strangers(columns: Columns, values: list[int]) -> list[int]:
    """Columns that are no measurements: text, and whole numbers beside all the fractions."""
    fractions = [column for column in values if columns.has_fractions(column)]
    outside = []
    if len(columns) >= _MIN_ROWS_TO_DOUBT and 3 * len(fractions) >= 2 * len(values) > 0:
        outside = [column for column in values if not fractions[0] <= column <= fractions[-1]]
    varied = [c for c in outside if columns.is_whole(c) and columns.n_distinct(c) > 1]
    return sorted({*varied, *filter(columns.is_text, values)})


def _is_code(columns: Columns, column: int, label: int) -> bool:
    """Whether it only numbers the labels, and so would give them away."""
    if len(columns) < _MIN_ROWS_TO_DOUBT or not (columns.is_text(label) and columns.repeats(label)):
        return False
    inward = column + 1 if column in (0, label + 1) else column - 1
    is_apart = columns.is_whole(column) and not columns.is_whole(inward)
    return is_apart and renames(columns.codes(column), columns.codes(label))


def _is_plainly_classes(columns: Columns, column: int) -> bool:
    if not columns.repeats(column) or (columns.widths <= column).any():
        return False
    return columns.is_text(column) or _beside_fractions(columns, column)


def _neighbour(columns: Columns, column: int) -> int:
    return column + 1 if column + 1 < columns.width else column - 1


def _beside_fractions(columns: Columns, column: int) -> bool:
    return columns.is_whole(column) and columns.has_fractions(_neighbour(columns, column))


def _stands_out(columns: Columns, column: int) -> bool:
    """As labels do from the values beside them: by their kind, or by how few they are."""
    if column >= columns.width:
        return False
    if columns.is_text(column) or (columns.widths <= column).any():
        return columns.is_text(column)
    few = 2 * columns.n_distinct(column) <= columns.n_distinct(_neighbour(columns, column))
    may_be_classes = columns.repeats(column) and (columns.is_whole(column) or column == 0)
    return _beside_fractions(columns, column) or (few and may_be_classes)


def _ambiguous(names: list[str]) -> UserError:
    return UserError(f"{' or '.join(names[:4])} could be the label; {_SET_IT}")


def _no_labels() -> UserError:
    return UserError(f"no column looks like labels, which repeat and are not fractions; {_SET_IT}")
