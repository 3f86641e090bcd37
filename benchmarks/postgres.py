"""Recall on Postgres: many users beside LangGraph's PostgresStore, and one scope as it grows tenfold.

It starts a server of its own (run .ci/install-postgres first). Embedding is left out of every time. Each store's HNSW
index is built after loading, as for any bulk load, and that takes most of the run.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import mean, median

import numpy as np
from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore

from benchmarks.corpus import DIMENSION, Corpus, make_corpus
from hindsight_core import Hindsight
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import Probe
from hindsight_core.stores.store import open_store
from tests.support.postgres_server import PostgresServer

TOP = 5
POOL = 40
# Users write in turns of this many rows, so that no one's rows lie all together.
TURN = 50

Search = Callable[[int], Sequence[str]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=100)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--only", choices=["users", "growth"])
    arguments = parser.parse_args()
    with PostgresServer(shared_buffers="1GB", maintenance_work_mem="1GB", max_wal_size="4GB") as server:
        if arguments.only != "growth":
            many_users(server, make_corpus(arguments.rows, arguments.queries), arguments.users)
        if arguments.only != "users":
            growth(server, [make_corpus(rows, arguments.queries) for rows in (arguments.rows // 10, arguments.rows)])


def many_users(server: PostgresServer, corpus: Corpus, users: int) -> None:
    owned = [range(user, len(corpus.texts), users) for user in range(users)]
    ours, theirs = server.new_database(), server.new_database()
    embedder = corpus.embedder()
    index = {"dims": DIMENSION, "embed": lambda texts: [embedder.embed_query(text).tolist() for text in texts]}
    with (
        tempfile.TemporaryDirectory() as folder,
        Hindsight(Path(folder) / "exact.db", embedder=embedder) as on_sqlite,
        Hindsight(server.url(ours), embedder=embedder) as hindsight,
        PostgresStore.from_conn_string(server.url(theirs), index=index | {"fields": ["text"]}) as peer,
    ):
        load(server, ours, hindsight, corpus, owned)
        peer.setup()
        with graph_built_afterwards(server, theirs):
            for user, rows in enumerate(owned):
                corpus.load(on_sqlite.scope(str(user)), rows)
                peer.batch([PutOp((str(user), "notes"), str(row), {"text": corpus.texts[row]}) for row in rows])

        def ask_peer(n: int) -> list[str]:
            return [item.key for item in peer.search((str(n % users), "notes"), query=corpus.queries[n], limit=TOP)]

        (our_ms, our_ids), (peer_ms, peer_ids) = race(corpus, recall(hindsight, corpus, users), ask_peer)
        on_file = list(map(recall(on_sqlite, corpus, users), range(len(corpus.queries))))
    exact = nearest(corpus, owned)
    print(f"{len(corpus.texts):,} rows, {users} users     median ms  fewest hits  mean hits  of the exact nearest")
    for name, ms, ids, by_vector in [
        ("Hindsight, hybrid recall", our_ms, our_ids, nearest_indexed(server.url(ours), corpus, users)),
        ("PostgresStore, vectors", peer_ms, peer_ids, peer_ids),
    ]:
        sizes = list(map(len, ids))
        print(f"{name:<27} {ms:9.2f} {min(sizes):12} {mean(sizes):10.2f} {overlap(by_vector, exact):21.3f}")
    print(f"Time ratio {our_ms / peer_ms:.2f}. Share of SQLite's hybrid results: {overlap(our_ids, on_file):.3f}\n")


def growth(server: PostgresServer, corpora: list[Corpus]) -> None:
    small, large = corpora
    databases = [server.new_database(), server.new_database()]
    with (
        Hindsight(server.url(databases[0]), embedder=small.embedder()) as with_small,
        Hindsight(server.url(databases[1]), embedder=large.embedder()) as with_large,
    ):
        for database, hindsight, corpus in zip(databases, (with_small, with_large), corpora, strict=True):
            load(server, database, hindsight, corpus, [range(len(corpus.texts))])
        results = race(small, recall(with_small, small, 1), recall(with_large, large, 1))
    print("Rows in one scope  median ms  fewest hits  of the exact nearest")
    for database, corpus, (ms, ids) in zip(databases, corpora, results, strict=True):
        share = overlap(nearest_indexed(server.url(database), corpus, 1), nearest(corpus, [range(len(corpus.texts))]))
        print(f"{len(corpus.texts):<17,} {ms:10.2f} {min(map(len, ids)):12} {share:21.3f}")
    print(f"Time ratio {results[1][0] / results[0][0]:.2f}")


def load(server: PostgresServer, database: str, hindsight: Hindsight, corpus: Corpus, owned: list[range]) -> None:
    hindsight.reembed()  # Sets the embedder, which makes the index.
    turn = TURN if len(owned) > 1 else len(owned[0])
    with graph_built_afterwards(server, database):
        for start in range(0, len(owned[0]), turn):
            for user, rows in enumerate(owned):
                corpus.load(hindsight.scope(str(user)), rows[start : start + turn])


@contextmanager
def graph_built_afterwards(server: PostgresServer, database: str) -> Iterator[None]:
    [(name, definition)] = server.run(
        "SELECT schemaname || '.' || indexname, indexdef FROM pg_indexes WHERE indexdef ~ 'USING hnsw'", database
    )
    server.run(f"DROP INDEX {name}", database)
    yield
    server.run(definition, database)
    server.run("VACUUM ANALYZE", database)


def recall(hindsight: Hindsight, corpus: Corpus, users: int) -> Search:
    """With no threshold, so that the top five are always due."""
    return lambda n: [
        hit.id for hit in hindsight.scope(str(n % users)).recall(corpus.queries[n], top_k=TOP, threshold=0).episodes
    ]


def race(corpus: Corpus, *searches: Search) -> list[tuple[float, list[Sequence[str]]]]:
    """Each search's median milliseconds and answers. They take turns, and the first round warms them up."""
    for _ in range(2):
        runs: list[list[tuple[float, Sequence[str]]]] = [[] for _ in searches]
        for n in range(len(corpus.queries)):
            for run, search in zip(runs, searches, strict=True):
                start = time.perf_counter()
                ids = search(n)
                run.append((time.perf_counter() - start, ids))
    return [(1000 * median(seconds for seconds, _ in run), [ids for _, ids in run]) for run in runs]


def nearest(corpus: Corpus, owned: list[range]) -> list[list[str]]:
    answers = []
    for n, vector in enumerate(corpus.query_vectors):
        rows = owned[n % len(owned)]
        cosines = corpus.vectors[rows.start :: rows.step] @ vector
        answers.append([str(rows[place]) for place in np.argsort(-cosines)[:TOP]])
    return answers


def nearest_indexed(url: str, corpus: Corpus, users: int) -> list[list[str]]:
    store = open_store(url)
    answers = []
    with closing(store.database):
        for n, vector in enumerate(corpus.query_vectors):
            [found] = store.index.search(
                [Scope(str(n % users), "default")], Probe(vector, np.zeros(0, np.uint32), POOL)
            )
            answers.append([found.ids[row] for row in np.argsort(-found.cosines)[:TOP]])
    return answers


def overlap(found: Sequence[Sequence[str]], wanted: Sequence[Sequence[str]]) -> float:
    return mean(len(set(ids) & set(best)) / len(best) for ids, best in zip(found, wanted, strict=True))


if __name__ == "__main__":
    main()
