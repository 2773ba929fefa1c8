"""Everything about a training but the network and the data."""

from dataclasses import dataclass

import numpy as np

from mcnn.backends.interface import Descent
from mcnn.training.objectives import Classification, Objective
from mcnn.training.optimisers import SGD, Optimiser
from mcnn.training.slices import Augmentation

MAX_STEPS = 1_000_000
MAX_SLICES = 50_000_000  # All are drawn before training starts.
N_CHECKS = 10  # points on a learning curve
_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Recipe:
    objective: Objective
    optimiser: Optimiser
    augmentation: Augmentation
    n_steps: int
    batch_size: int
    learning_rate: float
    # Checks without a better held-out score before a member stops. None scores only the end.
    patience: int | None = None
    # Whether batch normalisation's statistics are refreshed before the network is used.
    settle_statistics: bool = False
    max_gradient_norm: float | None = None

    def schedule(self) -> np.ndarray:
        """The learning rate of each step: a linear warm-up, then a linear decay to zero."""
        progress = (np.arange(self.n_steps) + 0.5) / self.n_steps
        return self.learning_rate * np.interp(progress, [0, _WARM_UP_SHARE, 1], [0, 1, 0])

    def as_descent(self) -> Descent | None:
        """The recipe in a backend's terms, if backends have kernels for its optimiser."""
        objective, sgd = self.objective, self.optimiser
        if not isinstance(sgd, SGD):
            return None
        smoothing = objective.label_smoothing if isinstance(objective, Classification) else None
        return Descent(smoothing, sgd.momentum, sgd.weight_decay, self.max_gradient_norm)
