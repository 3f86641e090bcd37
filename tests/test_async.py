import asyncio
import threading

import pytest

from hindsight_core import AsyncHindsight, AsyncMemory, Hindsight, HindsightError, Memory, Session, Task
from hindsight_core.access import workers_of
from hindsight_core.aio import AsyncSession, AsyncTask
from hindsight_core.episodic.recorder import Recorder

# One takes a blocking model; the other holds no state and does no I/O of its own.
SYNC_ONLY = {"call", "context_window"}


async def test_the_async_facade_records_and_recalls(location, embedder):
    async with AsyncHindsight(location, embedder=embedder) as hindsight:
        memory = hindsight.scope("alice")
        await asyncio.gather(*(memory.remember(f"note {number}") for number in range(20)))
        with pytest.raises(TimeoutError):
            async with memory.task("Ship the parcel") as task:
                await task.step("label", result="ok")
                raise TimeoutError
        assert (await memory.recall("ship parcel")).episodes[0].status == "failure"
        assert len(await memory.episodes()) == 21
    with pytest.raises(HindsightError, match="closed"):
        await memory.remember("late")


@pytest.mark.parametrize("way", ["start", "resume"])
async def test_a_task_cancelled_while_it_starts_is_abandoned(memory, monkeypatch, way):
    memory.task("Ship the parcel", id="parcel").pause()
    has_begun, may_go_on, real = threading.Event(), threading.Event(), getattr(Recorder, way)

    def slow(*arguments):
        has_begun.set()
        may_go_on.wait()
        real(*arguments)

    async def work():
        twin = AsyncMemory(memory)
        async with twin.task("Ship it again", id="parcel") if way == "start" else twin.resume_task("parcel"):
            pytest.fail("The body ran.")

    monkeypatch.setattr(Recorder, way, slow)
    working = asyncio.create_task(work())
    await asyncio.to_thread(has_begun.wait)
    working.cancel()
    await asyncio.sleep(0)
    may_go_on.set()
    with pytest.raises(asyncio.CancelledError):
        await working
    assert memory.get("parcel").status == "abandoned"


@pytest.mark.parametrize(("moment", "statuses"), [("entering", []), ("leaving", ["unknown"])])
async def test_cancelling_while_every_thread_is_busy_leaves_nothing_running(memory, moment, statuses):
    is_queued, may_go_on = asyncio.Event(), threading.Event()

    def occupy_threads():
        for _ in range(100):
            workers_of(memory).submit(may_go_on.wait)
        is_queued.set()

    async def work():
        if moment == "entering":
            occupy_threads()
        async with AsyncMemory(memory).task("Ship the parcel"):
            occupy_threads()

    working = asyncio.create_task(work())
    await is_queued.wait()
    working.cancel()
    for _ in range(5):
        await asyncio.sleep(0)
    may_go_on.set()
    with pytest.raises(asyncio.CancelledError):
        await working
    assert [episode.status for episode in memory.episodes()] == statuses


async def test_sync_calls_work_inside_a_running_loop(memory):
    memory.remember("a note")
    assert memory.recall("note").episodes


@pytest.mark.parametrize(
    ("sync", "twin"), [(Hindsight, AsyncHindsight), (Memory, AsyncMemory), (Task, AsyncTask), (Session, AsyncSession)]
)
def test_every_method_has_its_twin(sync, twin):
    assert {name for name in dir(sync) if not name.startswith("_")} - SYNC_ONLY <= set(dir(twin))
