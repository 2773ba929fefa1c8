"""Do the same work on batch after batch, from a CUDA graph."""

from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor

from mcnn.errors import first_line, warn_once

MAX_BURST = 128  # batches that wait on the device
_QUEUE_VALUES = 2**23


def has_graphs(device: torch.device) -> bool:
    return device.type == "cuda"


class Replay:
    """Calls `work` on each row of some tensors, as float32 and always in the same buffers.

    The rows wait in a queue on the device, so each costs the host one call. The first is never
    captured, since libraries cannot start up during a capture.
    """

    def __init__(self, may_capture: bool) -> None:
        self.may_capture = may_capture
        self.graph: torch.cuda.CUDAGraph | None = None
        self._buffers: list[Tensor] = []
        self._is_warm = False

    def __call__(self, work: Callable[..., object], *columns: Tensor) -> None:
        if not self._buffers:
            self._allocate(columns)

        def next_row() -> None:
            torch.index_select(self._queue, 0, self._index, out=self._row)
            self._index += 1
            work(*self._buffers)

        flat = [column.reshape(len(column), -1).float() for column in columns]
        for parts in zip(*(column.split(len(self._queue)) for column in flat), strict=True):
            torch.cat(parts, dim=1, out=self._queue[: len(parts[0])])
            self._index.zero_()
            for _ in range(len(parts[0])):
                if self.may_capture and self._is_warm and has_graphs(self._row.device):
                    self.graph, self.may_capture = _capture(next_row), False
                if self.graph:
                    self.graph.replay()
                else:
                    next_row()
                self._is_warm = True

    def _allocate(self, columns: tuple[Tensor, ...]) -> None:
        sizes = [column[0].numel() for column in columns]
        n_rows = max(1, min(MAX_BURST, _QUEUE_VALUES // sum(sizes)))
        self._queue = columns[0].new_empty(n_rows, sum(sizes), dtype=torch.float32)
        self._row = torch.empty_like(self._queue[:1])
        self._index = self._row.new_zeros(1, dtype=torch.int64)
        parts = zip(self._row[0].split(sizes), columns, strict=True)
        # Not views, or a module that changed its input would seem to autograd to change them all.
        self._buffers = [part.view(column.shape[1:]).data for part, column in parts]


def _capture(work: Callable[[], None]) -> torch.cuda.CUDAGraph | None:
    """`torch.cuda.graph` would collect garbage, empty the cache and stall every other stream."""
    graph, pool = torch.cuda.CUDAGraph(), torch.cuda.graph_pool_handle()
    gpu = torch.cuda.current_device()
    generator = torch.cuda.default_generators[gpu]
    random_state = generator.clone_state()
    try:
        graph.capture_begin(pool, capture_error_mode="relaxed")
        try:
            work()
        finally:
            graph.capture_end()
    except Exception as error:
        # A broken capture leaves the generator and the allocator believing that it goes on.
        generator.graphsafe_set_state(random_state)
        with suppress(RuntimeError, AttributeError):
            torch._C._cuda_endAllocateToPool(gpu, pool)
        cause = first_line(error.__context__ or error)
        warn_once(f"Training goes on without CUDA graphs, since a capture failed ({cause})")
        return None
    return graph
