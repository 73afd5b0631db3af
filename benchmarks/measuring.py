"""Timing, and printing tables."""

import contextlib
import gc
import os
import statistics
import sys
import time


def seconds(function):
    gc.collect()
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def race(contenders, repeats=5):
    """Each one's best time. They take turns, so that a slow spell of the machine hits all."""
    laps = [{name: seconds(run) for name, run in contenders.items()} for _ in range(repeats)]
    return {name: min(lap[name] for lap in laps) for name in contenders}


@contextlib.contextmanager
def one_core():
    """Hold this thread, and any that it starts, to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def geometric_mean(values):
    return statistics.geometric_mean(values)


def percent(share, digits=1):
    return f"{100 * share:.{digits}f}"


def table(title, header, rows):
    """Print each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def main(*parts):
    """Run the parts named on the command line, or else all."""
    named = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(named):
        sys.exit(f"unknown: {', '.join(unknown)}; the parts are {', '.join(named)}")
    gc.freeze()  # or else collecting before each timing would take longer than most timings
    for name in sys.argv[1:] or named:
        named[name]()
