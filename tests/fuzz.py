"""Fuzzing: a few seeded cases by default, and fresh ones for as long as BMAS_FUZZ asks."""

import os
import time

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

# Seconds of CPU time for each fuzzer.
SECONDS = float(os.environ.get("BMAS_FUZZ", 0))


def fuzz(check, cases):
    """Call `check` with a function that draws from any strategy. Hypothesis shrinks a failure and prints its draws."""
    count, end = 0, time.process_time() + SECONDS

    @settings(max_examples=1000 if SECONDS else cases, derandomize=not SECONDS, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def run(data):
        nonlocal count
        count += 1
        check(data.draw)

    try:
        run()
        while time.process_time() < end:
            run()
    finally:
        print(f"{check.__name__}: {count} cases in {time.process_time() - end + SECONDS:.0f} s")
