"""Recall under a metadata filter, beside the same recall with none, in one scope. Embedding is left out.

For Postgres it starts a server of its own (run .ci/install-postgres first).
"""

import argparse
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

from benchmarks.corpus import Corpus, make_corpus
from hindsight_core import Hindsight, Memory

TOP = 5
BATCH = 5_000
FILTERS: dict[str, Mapping[str, Any] | None] = {
    "none": None,
    "equals, 1 in 100": {"project": "p7"},
    "in, 1 in 100": {"shard": {"$in": [70, 71, 72, 73, 74, 75, 76, 77, 78, 79]}},
    "range, 1 in 100": {"shard": {"$gte": 70, "$lt": 80}},
    "range, 1 in 10": {"shard": {"$lt": 100}},
    "range, 1 in 2": {"shard": {"$lt": 500}},
    "not, 99 in 100": {"project": {"$ne": "p8"}},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("back_end", choices=["sqlite", "postgres"])
    parser.add_argument("--size", type=int, default=100_000)
    arguments = parser.parse_args()
    corpus = make_corpus(arguments.size)
    if arguments.back_end == "sqlite":
        with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder, "m.db"), embedder=corpus.embedder()) as on:
            load(on.scope(), corpus)
            race(on.scope(), corpus)
        return
    from benchmarks.postgres import graph_built_afterwards
    from tests.support.postgres_server import PostgresServer

    with PostgresServer(shared_buffers="1GB", maintenance_work_mem="1GB", max_wal_size="4GB") as server:
        database = server.new_database()
        with Hindsight(server.url(database), embedder=corpus.embedder()) as on:
            on.reembed()  # Sets the embedder, which makes the index.
            with graph_built_afterwards(server, database):
                load(on.scope(), corpus)
            race(on.scope(), corpus)


def shards_of(corpus: Corpus) -> np.ndarray:
    """A thousand, at random. Each query's own memory is in one that every filter keeps."""
    shards = np.random.default_rng(1).integers(1_000, size=len(corpus.texts))
    shards[corpus.targets] = 70
    return shards


def load(memory: Memory, corpus: Corpus) -> None:
    notes = [
        {"text": text, "id": str(row), "metadata": {"shard": shard, "project": f"p{shard // 10}"}}
        for row, (text, shard) in enumerate(zip(corpus.texts, shards_of(corpus).tolist(), strict=True))
    ]
    for start in range(0, len(notes), BATCH):
        memory.remember_many(notes[start : start + BATCH])


def race(memory: Memory, corpus: Corpus) -> None:
    """The filters take turns on each query. The gate is opened, so that every recall has five to return."""
    spent: dict[str, list[float]] = {name: [] for name in FILTERS}
    found: dict[str, list[list[str]]] = {name: [] for name in FILTERS}
    for where in FILTERS.values():
        memory.recall(corpus.queries[0], where=where)
    for query in corpus.queries:
        for name, where in FILTERS.items():
            began = time.perf_counter()
            hits = memory.recall(query, top_k=TOP, threshold=0, where=where).episodes
            spent[name].append(1000 * (time.perf_counter() - began))
            found[name].append([hit.id for hit in hits])
    print(f"{len(corpus.texts):,} memories; medians of {len(corpus.queries)} queries")
    for name, where in FILTERS.items():
        kept = {episode.id for episode in memory.episodes(where=where)}
        full = mean(len(ids) == TOP and kept.issuperset(ids) for ids in found[name])
        first = mean(ids[:1] == [str(row)] for ids, row in zip(found[name], corpus.targets, strict=True))
        ratio = median(spent[name]) / median(spent["none"])
        print(
            f"{name:18} keeps {len(kept):7,}; {median(spent[name]):6.2f} ms, {ratio:.2f} of no filter; "
            f"full top {TOP}: {full:.3f}; the query's own memory first: {first:.3f}"
        )


if __name__ == "__main__":
    main()
