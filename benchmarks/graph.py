"""Three-hop recall in a small and a large graph of facts, both with hubs and cycles. Embedding is left out."""

import argparse
import tempfile
import time
import zlib
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from hindsight_core import Hindsight

_RELATIONS = ["depends on", "is owned by", "reports errors to", "is hosted in", "was built by", "is billed to", "uses"]
_FACTS_PER_ENTITY = 3
_HUB_SHARE = 0.25
_CYCLE_SHARE = 0.1

Triple = tuple[str, str, str]


class WordHashes:
    """A vector is the sum of its words' signed positions, so texts are near when they share words."""

    dimension = 384
    similarity_threshold = 0.4

    def embed_query(self, text: str) -> np.ndarray:
        vector = np.zeros(self.dimension, np.float32)
        for word in text.split():
            code = zlib.crc32(word.encode())
            vector[code % self.dimension] += 1 if code >> 31 else -1
        return vector

    def embed_documents(self, texts: list[str]) -> list[np.ndarray]:
        return [self.embed_query(text) for text in texts]


def make_graph(size: int, queries: int) -> tuple[list[Triple], list[tuple[str, list[Triple]]]]:
    """The facts, and questions with their paths. A quarter of all ends are hubs, drawn by Zipf's law."""
    random = np.random.default_rng(0)

    def entity() -> str:
        is_hub = random.random() < _HUB_SHARE
        return f"unit{(random.zipf(1.5) if is_hub else random.integers(size)) % (size // _FACTS_PER_ENTITY)}"

    facts: dict[Triple, None] = {}
    while len(facts) < size:
        subject, object_ = entity(), entity()
        facts[subject, _RELATIONS[random.integers(len(_RELATIONS))], object_] = None
        if random.random() < _CYCLE_SHARE:
            facts[object_, _RELATIONS[random.integers(len(_RELATIONS))], subject] = None
    outgoing: dict[str, list[Triple]] = {}
    for fact in facts:
        outgoing.setdefault(fact[0], []).append(fact)
    subjects, questions = list(outgoing), []
    while len(questions) < queries:
        path: list[Triple] = []
        node = subjects[random.integers(len(subjects))]
        while len(path) < 3 and node in outgoing:
            path.append(outgoing[node][random.integers(len(outgoing[node]))])
            node = path[-1][2]
        if len(path) == 3:
            questions.append((f"{path[0][0]} {' something that '.join(step[1] for step in path)} what?", path))
    return list(facts), questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000], help="facts in each graph")
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--url", help="a scratch postgresql:// URL, in place of SQLite files")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        runs = []
        for size in arguments.sizes:
            hindsight = stack.enter_context(Hindsight(arguments.url or folder / f"{size}.db", embedder=WordHashes()))
            memory = hindsight.scope(f"graph-benchmark-{size}")
            stack.callback(hindsight.forget_user, memory.user_id)
            facts, questions = make_graph(size, arguments.queries)
            started = time.perf_counter()
            for start in range(0, len(facts), 10_000):
                memory.add_facts(facts[start : start + 10_000])
            runs.append((memory, questions, len(facts) / (time.perf_counter() - started), [], []))
            memory.recall(questions[0][0])
        for number in range(arguments.queries):
            for memory, questions, _, times, whole in runs:
                query, path = questions[number]
                started = time.perf_counter()
                found = memory.recall(query, top_k=10).facts
                times.append(1000 * (time.perf_counter() - started))
                whole.append({(fact.subject, fact.relation, fact.object) for fact in found}.issuperset(path))
        print(f"{'facts':>9} {'median ms':>10} {'p95 ms':>8} {'ratio':>6} {'whole path@10':>14} {'writes/s':>9}")
        for size, (_, _, rate, times, whole) in zip(arguments.sizes, runs, strict=True):
            ratio = median(times) / median(runs[0][3])
            print(
                f"{size:>9,} {median(times):>10.2f} {quantiles(times, n=20)[-1]:>8.2f} {ratio:>6.2f} "
                f"{sum(whole) / len(whole):>14.2f} {rate:>9,.0f}"
            )


if __name__ == "__main__":
    main()
