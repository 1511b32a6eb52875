import multiprocessing
import os

import pytest

from pymoo_bn.support.threads import checked_threads, in_parts, usable_cores


def parts_done():
    done = []
    in_parts(lambda part, n_parts: done.append((part, n_parts)), 3)
    return sorted(done)


def test_each_part_runs_once_and_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        in_parts(lambda part, _: 1 / (part - 1), 2)
    assert parts_done() == [(0, 3), (1, 3), (2, 3)]
    assert checked_threads(10_000) == usable_cores()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own():
    wanted = parts_done()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(parts_done).get(timeout=60) == wanted
