"""Run trainers: one after another, a core each, or as CUDA graphs on their own streams."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, takewhile, zip_longest
from threading import Event, Lock
from typing import Any

import torch

from mcnn.kernels.threads import on_cores
from mcnn.training.devices import free_bytes
from mcnn.training.loop import Trainer
from mcnn.training.members import SliceStack

# Small networks leave a GPU mostly idle, so up to this many share it.
_MAX_STREAMS = 4
# A captured graph keeps its own copy of the memory that the step before it used.
_GPU_MEMORY_SHARE = 0.4


def train_all(
    trainers: Iterable[Trainer], on_steps: Callable[[int], Any], cuda_graphs: bool = False
) -> Iterator[Trainer]:
    """Yield each trainer, in order, once it has finished. `trainers` may be built lazily."""
    unbuilt, waiting = iter(trainers), deque[Trainer]()
    while first := (waiting.popleft() if waiting else next(unbuilt, None)):
        group, free = [first], free_bytes(first.device)
        if first.has_own_steps:
            yield from _on_cores(chain(group, unbuilt), on_steps)
            return
        if cuda_graphs and free is not None:
            for trainer in unbuilt:
                if not fit_together([*group, trainer], free):
                    waiting.append(trainer)
                    break
                group.append(trainer)
            runs = [_replay(trainer) for trainer in group]
        else:
            runs = [first.run()]
        for counts in zip_longest(*runs, fillvalue=0):
            on_steps(sum(counts))
        yield from group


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


def fit_together(trainers: list[Trainer], free_gpu_bytes: int) -> bool:
    """Whether the steps of all these can be under way at once."""
    n_values = 0
    for trainer in trainers:
        if not isinstance(trainer.network, SliceStack):
            return False  # Its needs are unknown.
        n_slices = len(trainer.members) * trainer.recipe.batch_size
        n_values += n_slices * trainer.network.values_kept(1, torch.device("cuda"))
    return len(trainers) <= _MAX_STREAMS and 4 * n_values <= _GPU_MEMORY_SHARE * free_gpu_bytes


def _replay(trainer: Trainer) -> Iterator[int]:
    """`trainer.run()` on its own stream, with every step after the first replayed from a graph."""
    stream, graph = torch.cuda.Stream(trainer.device), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream(trainer.device))

    def steps() -> Iterator[None]:
        trainer.step()  # A real step first, since libraries cannot start up during capture.
        yield
        with torch.cuda.graph(graph, stream=stream):
            trainer.step()
        while True:
            graph.replay()
            yield

    run = trainer.run(steps().__next__)
    while True:
        with torch.cuda.stream(stream):
            if not (n_steps := next(run, 0)):
                break
        yield n_steps
    stream.synchronize()
