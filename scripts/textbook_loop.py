"""Training, voting and searching with the textbook network."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from mcnn.training.loop import Trainer
from mcnn.training.optimisers import SGD
from scripts.textbook import textbook_copy


class TextbookLoop:
    """The job of one member of `trainer`. Its slices are a view of data already on the device."""

    def __init__(self, trainer: Trainer, member: int = 0, compiled: bool = False) -> None:
        self.trainer, self.recipe = trainer, trainer.recipe
        ours: Any = trainer.network
        self.network, sgd = textbook_copy(ours, member), self.recipe.optimiser
        assert isinstance(sgd, SGD)
        self.targets = torch.from_numpy(trainer.targets).to(trainer.device)
        # A GPU's steps are timed in runs, since a real loop does not wait for each.
        self.n_steps = 10 if trainer.device.type == "cuda" else 1
        self.forward: Callable[..., Any] = self.network
        if compiled:
            self.forward = torch.compile(self.network, dynamic=False)
        self.slices = trainer.data.values.unfold(2, trainer.data.slice_length, 1).transpose(1, 2)
        self.rows = torch.as_tensor(trainer.members[member].train, device=trainer.device)
        self.optimiser = torch.optim.SGD(
            self.network.parameters(),
            self.recipe.learning_rate,
            sgd.momentum,
            weight_decay=sgd.weight_decay,
            nesterov=True,
            fused=True,
        )

    def steps(self) -> None:
        for _ in range(self.n_steps):
            self._step()

    def _step(self) -> None:
        self.network.train()
        size, device = (self.recipe.batch_size,), self.rows.device
        cases = self.rows[torch.randint(len(self.rows), size, device=device)]
        slices = self.slices[cases, torch.randint(self.slices.shape[1], size, device=device)]
        self.optimiser.zero_grad()
        targets = self.targets[cases]
        F.cross_entropy(self.forward(slices), targets, label_smoothing=0.1).backward()
        self.optimiser.step()

    @torch.no_grad()
    def classify(self, slices: torch.Tensor) -> torch.Tensor:
        self.network.eval()
        return self.forward(slices).argmax(dim=1)
