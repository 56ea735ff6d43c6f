import threading

import pandas as pd
import pytest
from threadpoolctl import threadpool_info

from hyperbranch.numerics.cache import cached
from hyperbranch.runtime import parallel
from hyperbranch.runtime.hardware import limited_threads
from hyperbranch.runtime.parallel import spread, stop_if_abandoned


def test_nested_calls_share_the_threads_and_keep_their_order():
    threads = set()

    def inner(row, column):
        threads.add(threading.get_ident())
        return row, column

    def outer(_, row):
        return list(spread(inner, row, range(7), jobs=3))

    found = list(spread(outer, None, range(5), jobs=3))
    assert found == [[(row, column) for column in range(7)] for row in range(5)]
    assert len(threads) <= 3


def test_an_idle_thread_helps_with_a_nested_call():
    both = threading.Barrier(2, timeout=30)

    def outer(_, count):
        return list(spread(lambda *_: both.wait(), None, range(count), jobs=2))

    assert [sorted(each) for each in spread(outer, None, [2, 0], jobs=2)] == [[0, 1], []]


def test_a_thread_that_waits_for_a_cached_value_helps_to_build_it():
    both, asking, builds = threading.Barrier(2, timeout=30), threading.Barrier(2, timeout=30), []

    def build():
        builds.append(1)
        return sorted(spread(lambda *_: both.wait(), None, range(2), jobs=2))

    def ask(owner, _):
        asking.wait()
        return cached(owner, "value", build)

    assert list(spread(ask, both, range(2), jobs=2)) == [[0, 1], [0, 1]]
    assert builds == [1]


def test_a_thread_takes_no_further_item_after_one_of_its_own_has_failed():
    begun, ended, taken = threading.Event(), threading.Event(), []

    def inner(caller, item):
        if threading.get_ident() != caller:
            begun.set()
            return ended.wait(30)
        taken.append(item)
        if len(taken) == 1:
            return begun.wait(30)
        raise ValueError("an item failed")

    def outer(_, is_busy):
        if is_busy:
            try:
                list(spread(inner, threading.get_ident(), range(9), jobs=2))
            finally:
                ended.set()

    with pytest.raises(ValueError, match="an item failed"):
        list(spread(outer, None, [True, False], jobs=2))
    assert len(taken) == 2


def test_an_error_stops_the_other_items():
    begun, stopped = threading.Event(), threading.Event()

    def work(_, item):
        if item == "fails":
            begun.wait(30)
            raise ValueError("the first item failed")
        begun.set()
        try:
            for _ in range(3_000):
                stop_if_abandoned()
                threading.Event().wait(0.01)
        except Exception:
            stopped.set()

    with pytest.raises(ValueError, match="first item"):
        list(spread(work, None, ["fails", "endless"], jobs=2))
    assert stopped.is_set()


@pytest.mark.parametrize("task", ["classes", "links", "labels"])
def test_auto_gives_the_same_result_on_any_number_of_threads(fit, task):
    alone, together = (fit(task, settings={"epochs": 4}, jobs=jobs) for jobs in (1, 3))
    pd.testing.assert_frame_equal(alone.scores, together.scores, check_exact=True)
    pd.testing.assert_frame_equal(alone.embeddings(), together.embeddings(), check_exact=True)


def test_an_idle_thread_takes_the_other_calls_and_the_caller_keeps_its_own():
    both = threading.Barrier(2, timeout=30)

    def meet():
        both.wait()
        return threading.get_ident()

    def outer(_, is_busy):
        return is_busy and [threading.get_ident(), *parallel.together(meet, meet)]

    (caller, first, second), _ = spread(outer, None, [True, False], jobs=2)
    assert caller == first != second


def test_a_block_is_given_up_only_for_its_own_reason():
    reasons, reached = set(), []
    with parallel.given_up_when(lambda: "outer" in reasons):
        for reason in "inner", "outer":
            with parallel.given_up_when(lambda: "inner" in reasons):
                stop_if_abandoned()
                reasons.add(reason)
                stop_if_abandoned()
                reached.append("the end of the inner block")
            reasons.discard("inner")
            reached.append(reason)
    assert reached == ["inner"]


def test_blas_keeps_to_one_thread_beside_ours_and_gets_its_own_back():
    def threads(*_):
        with limited_threads(1, "blas"):  # entered on several threads, and left in any order
            pass
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with limited_threads(2, "blas"):
        assert list(spread(threads, None, range(6), jobs=3)) == [{1}] * 6
        assert threads() == {2}
