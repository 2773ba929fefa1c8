"""The grid search round pyts's bag-of-words classifiers."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid

from mcnn.errors import UserError


class WordSearchCV(GridSearchCV):
    """Leaves out the cells whose word does not fit their window, a fraction of the series."""

    def fit(self, X: np.ndarray, y: np.ndarray, **params: Any) -> Self:
        length = np.shape(X)[-1]
        cells = ParameterGrid(self.param_grid)
        self.cells_ = [cell for cell in cells if cell["word_size"] < cell["window_size"] * length]
        if not self.cells_:
            raise UserError(f"series of {length} points are too short for every cell of param_grid")
        return super().fit(X, y, **params)

    def _run_search(self, evaluate_candidates: Callable[..., Any]) -> None:
        evaluate_candidates(self.cells_)
