"""How often recall returns every fact that a multi-hop question needs, beside the ten facts nearest by cosine.

Each line of DATA holds `facts` (subject, relation and object) and `questions` (each a `query` and its `path` of facts).
"""

import argparse
import json
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from hindsight_core import Hindsight, LocalEmbedder

TOP = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    embedder, ours, nearest = LocalEmbedder(), [], []
    for graph in map(json.loads, parser.parse_args().data.read_text("utf-8").splitlines()):
        triples = list(dict.fromkeys(map(tuple, graph["facts"])))
        vectors = np.array(embedder.embed_documents([" ".join(triple) for triple in triples]))
        with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder) / "memory.db") as hindsight:
            memory = hindsight.scope()
            memory.add_facts(triples)
            for question in graph["questions"]:
                needed = spelt(question["path"])
                recalled = memory.recall(question["query"], top_k=TOP).facts
                ours.append(needed <= spelt((fact.subject, fact.relation, fact.object) for fact in recalled))
                rows = np.argsort(vectors @ embedder.embed_query(question["query"]))[-TOP:]
                nearest.append(needed <= spelt(triples[row] for row in rows))
    print(f"{len(ours)} questions; whole path in the top {TOP}: Hindsight {mean(ours):.3f}, cosine {mean(nearest):.3f}")


def spelt(triples: Iterable[Sequence[str]]) -> set[tuple[str, ...]]:
    return {tuple(map(str.casefold, triple)) for triple in triples}


if __name__ == "__main__":
    main()
