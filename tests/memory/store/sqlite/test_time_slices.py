import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from memory.store.sqlite import time_slices
from memory.store.sqlite.time_slices import Slices


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setattr(time_slices, "_queue", time_slices.Queue())
    monkeypatch.setattr(time_slices, "LONGEST_WAIT_SECONDS", 30)
    with ThreadPoolExecutor(2) as pool:
        yield pool


@contextmanager
def long_work(own=None):
    """Work that is past its first slice."""
    own = own or Slices()
    with own:
        own._ends = -1
        own.give_way()
        yield own


def run(done, name):
    with long_work():
        done.append(name)


def join(threads, done, name):
    """Start another thread's work, and return once it is in the queue."""
    last, future = time_slices._queue._last, threads.submit(run, done, name)
    while time_slices._queue._last is last:
        threading.Event().wait(0.001)
    return future


@pytest.mark.parametrize(("slices", "order"), [(0.9, ["own", "a", "b"]), (1.1, ["a", "b", "own"])])
def test_those_who_wait_go_first_once_a_slice_is_used_up(threads, monkeypatch, slices, order):
    now = [0.0]
    monkeypatch.setattr(time_slices, "time", SimpleNamespace(monotonic=lambda: now[0]))
    done = []
    with long_work() as own:
        now[0] += slices * time_slices.SLICE_SECONDS
        others = [join(threads, done, name) for name in "ab"]
        own.give_way()
        done.append("own")
    for other in others:
        other.result()
    assert done == order


@pytest.mark.parametrize(("writes", "waits"), [(True, 1), (False, 2)])
def test_a_write_runs_for_as_long_as_it_has_waited(monkeypatch, writes, waits):
    now, joined = [0.0], []

    def wait_a_second():
        now[0] += 1
        joined.append(SimpleNamespace(release=lambda: None))
        return joined[-1]

    monkeypatch.setattr(time_slices, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(time_slices, "_queue", SimpleNamespace(join=wait_a_second))
    own = Slices()
    own.writes = writes
    with long_work(own):
        now[0] += 0.9
        own.give_way()
    assert len(joined) == waits


def test_short_work_waits_for_nobody(threads, monkeypatch):
    monkeypatch.setattr(time_slices, "SLICE_SECONDS", 30)

    def look_up():
        own = Slices()
        with own:
            own.give_way()
        return "found"

    with long_work():
        assert threads.submit(look_up).result(10) == "found"


def test_a_thread_that_is_held_up_delays_only_the_next(threads, monkeypatch):
    done = []
    with long_work():
        monkeypatch.setattr(time_slices, "LONGEST_WAIT_SECONDS", 0.001)
        join(threads, done, "a").result(10)
        monkeypatch.setattr(time_slices, "LONGEST_WAIT_SECONDS", 30)
        join(threads, done, "b").result(10)
    assert done == ["a", "b"]


def test_work_that_fails_lets_the_next_go_on(threads):
    done = []
    with pytest.raises(ZeroDivisionError), long_work():
        _ = join(threads, done, "a"), 1 / 0
    join(threads, done, "b").result(10)
    assert done == ["a", "b"]
