"""How every estimator takes `X` and what goes with it: by name and index, where they have them."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from mcnn.data.alignment import aligned
from mcnn.data.indexed import Cases, Expected, as_cases
from mcnn.data.inputs import column_names, has_channels_last, in_training_order, is_column
from mcnn.data.panel import Panel, as_panel
from mcnn.errors import UserError, warn_once


class MatchingEstimator(BaseEstimator):
    channels_last: bool | None

    def __init_subclass__(cls, **options: Any) -> None:
        # scikit-learn's mixins stand first among the bases, and their `score` goes by position.
        if cls.score in (ClassifierMixin.score, RegressorMixin.score):
            cls.score = MatchingEstimator.score  # type: ignore[method-assign]
        super().__init_subclass__(**options)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """A classifier's accuracy, or a regressor's R²."""
        y, sample_weight = aligned(self._cases(X), y=y, sample_weight=sample_weight)
        mixin = ClassifierMixin if is_classifier(self) else RegressorMixin
        return mixin.score(self, X, y, sample_weight)

    def _match_training(self, X: Any, y: Any, **others: Any) -> tuple[Panel, np.ndarray, list[Any]]:
        """Learn how `X` is laid out. Returns it with `y` and `others` in its order."""
        if y is None:
            raise UserError("fit requires y to be passed, but the target y is None")
        cases = as_cases(X, Expected(self.channels_last), y)
        y, *rest = aligned(cases, y=y, **others)
        self.column_names_, self.channel_names_ = column_names(cases.series, y), cases.channels
        if self.channels_last is None:
            self.channels_last_ = not cases.is_oriented and has_channels_last(cases.series)
        else:
            self.channels_last_ = bool(self.channels_last)
        panel = as_panel(cases.series, self.channels_last_ and not cases.is_oriented)
        self.n_channels_, name = panel.values.shape[1], getattr(y, "name", None)
        y = column_or_1d(y, warn=True)
        if len(y) != len(panel.values):
            raise UserError(f"X has {len(panel.values)} series but y has {len(y)} values")
        channels = cases.channels or []
        if name in channels and np.array_equal(panel.values[:, channels.index(name), 0], y):
            raise UserError(f"X still holds the column {name!r}, which is y")
        return panel, y, rest

    def _match_new(self, X: Any) -> tuple[Panel, bool]:
        """`X` laid out as in training, and whether it is one table with no padding."""
        cases = self._cases(X)
        if cases.were_sorted:
            warn_once("X's rows are shuffled; its cases are taken in the order of X.sort_index()")
        X = in_training_order(cases.series, self.column_names_)
        # With one channel, (case, time, 1) and (case, 1, time) cannot be confused.
        turned = not cases.is_oriented and (
            self.channels_last_ if self.n_channels_ > 1 else is_column(X)
        )
        panel = as_panel(X, turned)
        _, n_channels, length = panel.values.shape
        if n_channels != self.n_channels_:
            hint = "; are its last two axes swapped?" * (length == self.n_channels_)
            raise UserError(
                f"X has {n_channels} channel(s), but the model has {self.n_channels_}{hint}"
            )
        return panel, getattr(X, "shape", [0, 0])[1 if turned else -1] == panel.lengths.min()

    def _cases(self, X: Any) -> Cases:
        check_is_fitted(self)
        # A model that was trained on a file has the names from there, and an old one has none.
        from_file = getattr(self, "file_schema_", {}).get("channels")
        channels = getattr(self, "channel_names_", None) or from_file
        return as_cases(X, Expected(self.channels_last_, self.n_channels_, channels))
