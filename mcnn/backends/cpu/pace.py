"""Find how many threads take a step fastest, on the machine as it is now.

The threads of a step meet a dozen times. Where another process wants a core, each meeting can
wait for a whole time slice, and fewer threads are faster. The results are the same either way.
"""

import time
from collections.abc import Callable

_WINDOW = 0.03  # seconds. Several time slices, so that a window sees its share of the waits.
# More threads are tried again after this many times as long as their last window took.
_PATIENCE = 25
_CLEARLY_SLOWER = 1.2  # Until halving the threads costs this factor, they are halved again.


class Pace:
    """Call `threads` before each of many equal steps, and `tick` after it."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        self._seconds: dict[int, float] = {}  # a step, by the number of threads
        self._expiry: dict[int, float] = {}
        self._n_threads, self._limit, self._n_steps = 1, 1, 0
        self._start = self._elapsed = 0.0

    def threads(self, limit: int) -> int:
        if limit != self._limit:
            self._n_threads, self._limit, self._n_steps, self._elapsed = limit, limit, 0, 0.0
            self._seconds.clear()
        self._start = self._clock()
        return self._n_threads

    def tick(self) -> None:
        now = self._clock()
        self._elapsed, self._n_steps = self._elapsed + now - self._start, self._n_steps + 1
        if self._elapsed < _WINDOW:
            return
        self._seconds[self._n_threads] = self._elapsed / self._n_steps
        self._expiry[self._n_threads] = now + _PATIENCE * self._elapsed
        self._n_threads, self._n_steps, self._elapsed = self._next(now), 0, 0.0

    def _next(self, now: float) -> int:
        best = min(self._seconds, key=self._seconds.__getitem__)
        fewest = min(self._seconds)
        if fewest > 1 and self._seconds[fewest] < _CLEARLY_SLOWER * self._seconds[best]:
            return (fewest + 1) // 2
        more = min((n for n in self._seconds if n > best), default=best)
        return more if now > self._expiry[more] else best
