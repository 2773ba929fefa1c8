"""The number of threads follows the machine's load, on a simulated clock."""

import pytest

from mcnn.backends.cpu.pace import Pace


@pytest.mark.parametrize(("n_cores", "loads"), [(2, [0, 1, 0]), (16, [0, 3, 14, 0]), (3, [2, 0])])
def test_steps_take_little_longer_than_with_the_best_number(n_cores, loads):
    now = [0.0]
    pace = Pace(lambda: now[0])
    for n_busy in loads:
        # Where a thread has no core, every meeting waits for a time slice.
        seconds = {n: 0.004 / n + 0.02 * (n + n_busy > n_cores) for n in range(1, n_cores + 1)}
        start, n_steps = now[0], 0
        while now[0] < start + 30:
            now[0] += seconds[pace.threads(n_cores)]
            pace.tick()
            n_steps += 1
        best = min(seconds[-(-n_cores // 2**halvings)] for halvings in range(5))
        assert (now[0] - start) / n_steps < 1.15 * best


def test_it_keeps_to_a_limit_that_falls():
    pace = Pace()
    assert [pace.threads(limit) for limit in (8, 1, 2)] == [8, 1, 2]
