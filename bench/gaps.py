"""gaps.py SECONDS FILE: spins under 30 Python frames, and writes the share of that time in which it did not run."""
import sys
from time import perf_counter_ns

GAP_NS = 1500  # far above one trip round the loop, and below any interrupt


def taken_share(seconds: float) -> float:
    start = last = perf_counter_ns()
    taken = 0
    while last - start < seconds * 1e9:
        now = perf_counter_ns()
        if now - last > GAP_NS:
            taken += now - last
        last = now
    return taken / (last - start)


def descend(depth: int, seconds: float) -> float:
    """Every third call passes through C, as those of a model's layers do."""
    if depth % 3:
        return descend(depth - 1, seconds)
    return max(map(descend, [depth - 1], [seconds])) if depth else taken_share(seconds)


with open(sys.argv[2], "w") as result:
    print(f"{descend(30, float(sys.argv[1])):.6f}", file=result)
