"""Endurance across forks: a parent opens a store and forks, then closes, exits or is killed while its children write.

The parent is writing on another thread as it forks. Children write, recall and forget, sync and async, through the
parent's Hindsight or their own, and an unrelated process comes and goes beside them. The same is then done under a
preloading gunicorn. Every acknowledged write must be in the store at the end, and a SQLite file must be sound.
"""

import argparse
import asyncio
import itertools
import os
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import psutil

from benchmarks.hash_embedder import HashEmbedder
from hindsight_core import AsyncMemory, Hindsight, Memory

ENDINGS = ("closes", "exits", "is killed")
WORKER_CLASSES = ("sync", "asgi")
_CHILDREN = ("sync-inherited", "async-inherited", "sync-own", "async-own")
_STUCK_SECONDS = 90
_FORGET_EVERY = 10
_ROOT = Path(__file__).parents[1]


@dataclass
class Report:
    acknowledged: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def open_at(location: str) -> Hindsight:
    return Hindsight(location, embedder=HashEmbedder())


def write(memory: Memory, id: str) -> None:
    """An id is a writer's name, a slash and a number."""
    memory.remember(f"parcel {id}", id=id)
    if int(id.partition("/")[2]) % _FORGET_EVERY == 1:
        memory.recall("parcel")
        memory.forget(memory.remember("passing").id)


async def write_async(memory: Memory, id: str) -> None:
    await AsyncMemory(memory).remember(f"parcel {id}", id=id)


def warmed_up(location: str) -> Hindsight:
    hindsight = open_at(location)
    write(hindsight.scope(), "warm/1")
    asyncio.run(write_async(hindsight.scope(), "warm/2"))
    return hindsight


def keep_writing(memory: Memory, name: str, is_over: Callable[[], object]) -> None:
    """Each acknowledged id goes to standard output."""
    for number in itertools.count():
        if is_over():
            return
        id = f"{name}/{number}"
        asyncio.run(write_async(memory, id)) if name.startswith("async") else write(memory, id)
        os.write(1, f"{id}\n".encode())


def live_as_parent(location: str, ending: str) -> None:
    """It ends on SIGUSR1, and its children when standard input closes."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    hindsight, stop = warmed_up(location), threading.Event()
    busy = threading.Thread(target=keep_writing, args=(hindsight.scope(), "parent", stop.is_set))
    busy.start()
    for name in _CHILDREN:
        time.sleep(0.01)
        if not os.fork():
            theirs = open_at(location) if name.endswith("own") else hindsight
            keep_writing(theirs.scope(), name, lambda: select.select([0], [], [], 0)[0])
            os.write(1, f"finished {name}\n".encode())
            return
    while signal.SIGUSR1 not in signal.sigpending():
        time.sleep(0.01)
    stop.set()
    busy.join()
    if ending == "closes":
        hindsight.close()


@contextmanager
def family(*arguments: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A Python process in a group of its own, none of which outlives the block."""
    with subprocess.Popen([sys.executable, *arguments], cwd=_ROOT, process_group=0, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + _STUCK_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)


def visit(location: str, report: Report) -> None:
    """As an unrelated process, whose closing deletes the write-ahead log unless the others hold their locks."""
    with open_at(location) as hindsight:
        write(hindsight.scope(), id := f"visitor/{len(report.acknowledged)}")
        report.acknowledged.append(id)


def soak_children(location: str, ending: str, writes: int) -> Report:
    report, finished = Report(), []

    def listen(parent: subprocess.Popen[bytes]) -> None:
        for line in parent.stdout:
            (finished if line.startswith(b"finished") else report.acknowledged).append(line.decode().strip())

    def let_each_write() -> None:
        since = len(report.acknowledged)

        def have_written() -> bool:
            counts = Counter(id.partition("/")[0] for id in report.acknowledged[since:])
            return all(counts[name] >= writes for name in _CHILDREN)

        wait_until(have_written, "every child to write")

    arguments = "-W", "ignore::DeprecationWarning", "-m", "benchmarks.fork_soak", "--parent", location, ending
    with ThreadPoolExecutor(1) as thread, family(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        listening = thread.submit(listen, parent)
        try:
            let_each_write()
            parent.send_signal(signal.SIGKILL if ending == "is killed" else signal.SIGUSR1)
            wait_until(lambda: parent.poll() is not None, "the parent to end")
            let_each_write()
            visit(location, report)
            let_each_write()
            parent.stdin.close()
            wait_until(listening.done, "the children to end")
        except TimeoutError as error:
            report.faults.append(str(error))
    if len(finished) < len(_CHILDREN):
        report.faults.append(f"{len(_CHILDREN) - len(finished)} children did not finish")
    return audited(location, report)


def sync_app(location: str) -> Callable[..., Any]:
    memory = warmed_up(location).scope()

    def app(request: dict[str, Any], start_response: Callable[..., Any]) -> list[bytes]:
        write(memory, request["PATH_INFO"][1:])
        start_response("200 OK", [])
        return [str(os.getpid()).encode()]

    return app


def asgi_app(location: str) -> Callable[..., Any]:
    memory = warmed_up(location).scope()

    async def app(request: dict[str, Any], receive: Callable[..., Any], send: Callable[..., Any]) -> None:
        await write_async(memory, request["path"][1:])
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": str(os.getpid()).encode()})

    return app


def soak_gunicorn(location: str, worker_class: str, writes: int) -> Report:
    """Under load, a worker is killed, all are forked afresh, and at last the master is killed."""
    report, stop, served_by = Report(), threading.Event(), []

    def keep_asking(port: int, name: str) -> None:
        for number in itertools.count():
            if stop.is_set():
                return
            # A request that is cut off is not acknowledged.
            with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", port, _STUCK_SECONDS)) as http:
                http.request("POST", f"/{name}/{number}")
                response = http.getresponse()
                if response.status != 200:
                    report.faults.append(f"a request was answered with {response.status}")
                elif body := response.read():
                    report.acknowledged.append(f"{name}/{number}")
                    served_by.append(int(body))

    def let_workers_write(other_than: set[int]) -> None:
        since = len(served_by)
        wait_until(lambda: sum(pid not in other_than for pid in served_by[since:]) >= writes, "the workers to write")

    with ThreadPoolExecutor(3) as threads, ExitStack() as running:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port, number = listener.getsockname()[1], listener.fileno()
            options = f"--preload -w 2 -k {worker_class} -b fd://{number} --asgi-lifespan off --no-control-socket"
            app = f"benchmarks.fork_soak:{worker_class}_app({location!r})"
            command = "-m", "gunicorn", *options.split(), "--log-level", "critical", app
            master = running.enter_context(family(*command, pass_fds=[number]))
        running.callback(stop.set)
        for client in range(3):
            threads.submit(keep_asking, port, f"client{client}")

        def workers() -> list[psutil.Process]:
            return psutil.Process(master.pid).children()

        try:
            let_workers_write(other_than=set())
            workers()[0].kill()
            visit(location, report)
            let_workers_write(other_than=set())
            old = {worker.pid for worker in workers()}
            master.send_signal(signal.SIGHUP)
            let_workers_write(other_than=old)
            master.kill()
            master.wait()
            visit(location, report)
        except TimeoutError as error:
            report.faults.append(str(error))
    return audited(location, report)


def audited(location: str, report: Report) -> Report:
    if "://" not in location:
        try:
            with closing(sqlite3.connect(location)) as connection:
                problems = [problem for (problem,) in connection.execute("PRAGMA integrity_check") if problem != "ok"]
        except sqlite3.DatabaseError as error:
            problems = [str(error)]
        if problems:
            report.faults.append(f"the file is damaged: {problems[0]}")
            return report
    with open_at(location) as hindsight:
        if lost := set(report.acknowledged) - {episode.id for episode in hindsight.scope().episodes()}:
            report.faults.append(f"{len(lost)} acknowledged writes were lost, such as {min(lost)}")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--writes", type=int, default=30, help="by each child, between one event and the next")
    parser.add_argument("--postgres", action="store_true", help="on a server of its own too: see .ci/install-postgres")
    parser.add_argument("--parent", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.parent:
        return live_as_parent(*arguments.parent)
    soaks = {f"the parent {ending}": partial(soak_children, ending=ending) for ending in ENDINGS}
    soaks |= {f"gunicorn, {name} workers": partial(soak_gunicorn, worker_class=name) for name in WORKER_CLASSES}
    total, faults = 0, []
    with ExitStack() as stack:
        folder, numbers = stack.enter_context(tempfile.TemporaryDirectory()), itertools.count()
        back_ends = {"SQLite": lambda: f"{folder}/{next(numbers)}.db"}
        if arguments.postgres:
            from tests.support.postgres_server import PostgresServer

            back_ends["Postgres"] = stack.enter_context(PostgresServer()).new_store
        for (back_end, new_location), (name, soak) in itertools.product(back_ends.items(), soaks.items()):
            reports = [soak(new_location(), writes=arguments.writes) for _ in range(arguments.rounds)]
            count = sum(len(report.acknowledged) for report in reports)
            print(f"{back_end}, {name}: {count:,} writes acknowledged", flush=True)
            total += count
            faults += [f"{back_end}, {name}: {fault}" for report in reports for fault in report.faults]
    print(f"{total:,} writes, {len(faults)} faults", *faults, sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
