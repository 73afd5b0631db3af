import itertools
import threading

import pytest

from river_shorttext.core.threads import in_two_threads


def test_the_caller_takes_over_jobs_and_the_order_is_kept():
    started, overtaken = threading.Event(), threading.Event()

    def job(number):
        if number == 0:  # holds up the second thread until the caller has done a later job
            started.set()
            assert overtaken.wait(30)
        overtaken.set()
        return number, threading.get_ident()

    results = in_two_threads(job, [(number,) for number in range(50)])
    assert started.wait(30)
    numbers, threads = zip(*results, strict=True)
    assert numbers == tuple(range(50))
    assert threads[0] != threads[1] == threading.get_ident()


def test_it_works_only_a_little_ahead():
    jobs = zip(itertools.count())
    assert next(in_two_threads(abs, jobs)) == 0
    assert next(jobs) < (10,)


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_two_threads(divmod, [(1, 1), (1, 0), (1, 1)]))
