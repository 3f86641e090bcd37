"""Speed on SQLite, beside the peers, with embedding left out. Hindsight's search is a whole hybrid recall."""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import numpy as np

from benchmarks.contenders import Contender, Item, open_contender
from benchmarks.corpus import Corpus, make_corpus, real_corpus

_PEER_SECONDS = 5
_ROUNDS = 10
_WRITE_ROUNDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["one-scope", "many-users", "writes"])
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=100)
    parser.add_argument("--peers", nargs="*", help="default: all that can take the size in reasonable time")
    parser.add_argument("--texts", type=Path, help="a file of texts, one a line, to embed with the default embedder")
    arguments = parser.parse_args()
    usual = (
        ["Chroma", "mem0"] if arguments.work == "writes" else ["Chroma", "SqliteStore", "InMemoryStore", "LlamaIndex"]
    )
    names = ["Hindsight", *(usual if arguments.peers is None else arguments.peers)]
    corpus = real_corpus(arguments.texts, arguments.size) if arguments.texts else make_corpus(arguments.size)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.work == "writes":
            writes(corpus, Path(folder), names)
        else:
            searches(corpus, Path(folder), names, 1 if arguments.work == "one-scope" else arguments.users)


def searches(corpus: Corpus, folder: Path, names: Sequence[str], users: int) -> None:
    items = items_of(corpus, users)
    # A query comes from the owner of its memory: a recall that finds nothing loads nothing, and is quicker.
    askers = [items[row].user for row in corpus.targets]
    print(f"{len(items):,} memories, {users:,} users; medians")
    contenders, calls, figures = {}, {}, {}
    for name in names:
        started = time.perf_counter()
        if contender := open_contender(name, folder / name, corpus.embedder(), one_user=users == 1):
            contender.add(items)
            contenders[name], figures[name] = contender, [f"load {time.perf_counter() - started:.1f} s"]
            calls[name] = [partial(contender.search, *asked, 5) for asked in zip(askers, corpus.queries, strict=True)]
    first = median(timed(list(dict(zip(askers, calls["Hindsight"], strict=True)).values())))
    for each in calls.values():
        timed(each, _PEER_SECONDS)
    # They take turns, so that noise falls on all alike.
    spent: dict[str, list[float]] = {name: [] for name in calls}
    for turn, name in product(range(_ROUNDS), calls):
        if sum(spent[name]) < 1000 * _PEER_SECONDS:
            spent[name] += timed(calls[name][turn::_ROUNDS], _PEER_SECONDS / _ROUNDS)
    figures["Hindsight"] += [f"a user's first {first:.2f} ms"] * (users > 1)
    figures["Hindsight"] += hindsight_figures(contenders["Hindsight"], corpus, calls["Hindsight"], askers, users)
    for name, its_figures in figures.items():
        if name in ("Hindsight", "Chroma"):
            its_figures.append(new_process(name, folder / name, corpus, users))
        print(f"{name:15} search {median(spent[name]):.2f} ms;", "; ".join(its_figures), flush=True)


def hindsight_figures(
    hindsight: Contender, corpus: Corpus, calls: list[Callable[[], list[str]]], askers: list[str], users: int
) -> list[str]:
    found = [call() for call in calls]
    with (
        patch("hindsight_core.stores.sqlite.vectors._EXACT_UP_TO", sys.maxsize),
        patch("hindsight_core.stores.sqlite.scope_cache._FEWEST_POSTINGS", sys.maxsize),
    ):
        exact = [call() for call in calls]
    agreement = mean(len(set(a) & set(b)) / len(b) for a, b in zip(found, exact, strict=True) if b)
    after_write_ms = []
    for number, call in enumerate(calls[:50]):
        hindsight.add([Item(askers[number], f"new{number}", corpus.texts[number])])
        after_write_ms += timed([call])
    figures = [f"after a write {median(after_write_ms):.2f} ms"]
    if users == 1:
        scans = [partial(scan, corpus.vectors, vector) for vector in corpus.query_vectors[:50]]
        figures.append(f"exact numpy scan {median(timed(scans)):.2f} ms")
    return [*figures, f"{mean(map(len, found)):.1f} hits", f"{agreement:.3f} of the exact result"]


def writes(corpus: Corpus, folder: Path, names: Sequence[str]) -> None:
    items = items_of(corpus, 1)[:10_300]
    bulk, single = items[:-300], items[-300:]
    print(f"{len(bulk):,} memories in bulk, then {len(single)} one at a time; medians of {_WRITE_ROUNDS} rounds")
    rounds: dict[str, list[tuple[float, float]]] = {}
    # They take turns, each time with a new store, so that noise falls on all alike.
    for turn, name in product(range(_WRITE_ROUNDS), names):
        if contender := open_contender(name, folder / f"{name}{turn}", corpus.embedder(), one_user=True):
            [bulk_ms] = timed([partial(contender.add, bulk)])
            single_ms = median(timed([partial(contender.add, [item]) for item in single]))
            rounds.setdefault(name, []).append((bulk_ms, single_ms))
    for name, times in rounds.items():
        bulk_ms, single_ms = np.median(times, axis=0)
        print(f"{name:15} bulk {1000 * len(bulk) / bulk_ms:,.0f} a second; one write {single_ms:.2f} ms")


def new_process(name: str, folder: Path, corpus: Corpus, users: int) -> str:
    queries = pickle.dumps(dict(zip(corpus.queries, corpus.query_vectors, strict=True)))
    command = [sys.executable, "-m", "benchmarks.first_recall", name, str(folder), str(users)]
    seconds, peaks = [], []
    for _ in range(3):
        started = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            child.stdin.write(queries)
            child.stdin.close()
            int(child.stdout.readline())
            seconds.append(time.perf_counter() - started)
            peaks.append(int(child.stdout.readline()))
    return f"new process {median(seconds):.2f} s, peak {median(peaks)} MB"


def items_of(corpus: Corpus, users: int) -> list[Item]:
    return [Item(f"user{row % users}", str(row), text) for row, text in enumerate(corpus.texts)]


def scan(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    return np.argpartition(vectors @ query, -5)[-5:]


def timed(calls: Sequence[Callable[[], object]], most_seconds: float = float("inf")) -> list[float]:
    """Milliseconds for each call, stopping early, after at least three, when the time is up."""
    spent: list[float] = []
    for call in calls:
        started = time.perf_counter()
        call()
        spent.append(1000 * (time.perf_counter() - started))
        if len(spent) >= 3 and sum(spent) > 1000 * most_seconds:
            break
    return spent


if __name__ == "__main__":
    main()
