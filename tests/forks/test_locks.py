import threading
from concurrent.futures import ThreadPoolExecutor

from hindsight_core import forks
from hindsight_core.threads import Background
from tests.support.forking import in_child


def test_a_lock_that_another_thread_holds_is_free_in_the_child_and_reported():
    torn = []
    held, free = forks.Lock(lambda: torn.append("held")), forks.Lock(lambda: torn.append("free"))
    with ThreadPoolExecutor(1) as other:
        other.submit(held.acquire).result()
        assert in_child(lambda: (held.acquire(0), free.acquire(0), torn)) == (True, True, ["held"])
    assert (held.acquire(0), torn) == (False, [])


def test_the_forking_thread_keeps_its_lock():
    lock = forks.Lock()
    with lock:
        assert not in_child(lambda: lock.acquire(0))


def test_background_work_goes_on_in_a_child_forked_during_a_job():
    background, may_end, done = Background(), threading.Event(), []

    def work():
        background.ask(lambda: done.append("child"))
        may_end.set()
        background.wait()
        return done

    background.ask(lambda: may_end.wait())
    assert in_child(work) == ["child"]
    may_end.set()
