"""Timing, and printing tables."""

import contextlib
import gc
import os
import statistics
import sys
import time

import numpy as np


def seconds(function):
    gc.collect()
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def laps(contenders, repeats=5):
    """Each one's times. They take turns, so that a slow spell of the machine hits all."""
    turns = [[seconds(run) for run in contenders.values()] for _ in range(repeats)]
    return dict(zip(contenders, np.transpose(turns), strict=True))


def race(contenders, repeats=5):
    """Each one's best time."""
    return {name: times.min() for name, times in laps(contenders, repeats).items()}


def spread(ratios):
    """The median of some runs, and their range."""
    return f"{np.median(ratios):.1f}× ({min(ratios):.1f}–{max(ratios):.1f})"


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
