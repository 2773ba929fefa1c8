"""Run trainers: one after another, a core each, or side by side on a GPU."""

import gc
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile
from threading import Event, Lock
from typing import Any

import torch

from mcnn.backends.cpu.cores import on_cores
from mcnn.errors import UserError
from mcnn.training.gpu import Lane, is_out_of_memory
from mcnn.training.loop import Trainer
from mcnn.training.members import SliceStack

# Builds a trainer afresh, so that one which ran out of memory can start again.
Builder = Callable[[], Trainer]

_MAX_SIDE_BY_SIDE = 24  # torch has 32 streams.


def train_all(
    builders: Sequence[Builder],
    device: torch.device,
    on_steps: Callable[[int], Any],
    cuda_graphs: bool,
) -> Iterator[Trainer]:
    """Yield each trainer, in order, once it has finished."""
    if device.type == "cuda":
        yield from _in_groups(builders, device, on_steps, cuda_graphs)
        return
    trainers = (build() for build in builders)
    for trainer in trainers:
        # Any other module may draw from torch's one generator, which threads would share.
        if isinstance(trainer.network, SliceStack) and device.type == "cpu":
            yield from _on_cores(chain([trainer], trainers), on_steps)
            return
        for n_steps in trainer.run():
            on_steps(n_steps)
        yield trainer


def _on_cores(trainers: Iterator[Trainer], on_steps: Callable[[int], Any]) -> Iterator[Trainer]:
    stop, reporting = Event(), Lock()

    def finish(trainer: Trainer) -> Trainer:
        for n_steps in takewhile(lambda _: not stop.is_set(), trainer.run()):
            with reporting:
                on_steps(n_steps)
        return trainer

    try:
        yield from on_cores(finish, trainers)
    finally:
        stop.set()


def _in_groups(
    builders: Sequence[Builder],
    device: torch.device,
    on_steps: Callable[[int], Any],
    cuda_graphs: bool,
) -> Iterator[Trainer]:
    """A group that runs out of memory starts again at half the size, to the same results."""
    size = _MAX_SIDE_BY_SIDE
    while group := builders[:size]:
        counts: list[int] = []
        random_state = torch.get_rng_state()  # A user's module draws its weights from it.
        trained: deque[Trainer] = deque()
        try:
            for count in _side_by_side(group, device, cuda_graphs, trained):
                counts.append(count)
                on_steps(count)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(group) == 1:
                raise UserError(
                    f"{device} has too little free memory for this training; lower batch_size, "
                    "or use device=cpu"
                ) from error
            size = len(group) // 2
        else:
            builders = builders[size:]
            while trained:
                yield trained.popleft()
            continue
        on_steps(-sum(counts))
        torch.set_rng_state(random_state)
        trained.clear()
        gc.collect()
        torch.cuda.empty_cache()


def _side_by_side(
    builders: Sequence[Builder], device: torch.device, cuda_graphs: bool, trainers: deque[Trainer]
) -> Iterator[int]:
    """Give each training a turn in every round. One joins a round, while the GPU is at work."""
    unbuilt, lanes = iter(builders), list[Lane]()
    runs: dict[Lane, Iterator[int]] = {}
    try:
        while (build := next(unbuilt, None)) or runs:
            if build:
                lanes.append(lane := Lane(device, len(lanes)))
                with lane.turn():
                    trainers.append(build())
                lane.seed(trainers[-1].members[0].seed)
                runs[lane] = trainers[-1].run(cuda_graphs)
            for lane in list(runs):
                with lane.turn():
                    count = next(runs[lane], None)
                if count is None:
                    del runs[lane]
                yield count or 0
    finally:
        for lane in lanes:
            lane.stream.synchronize()
