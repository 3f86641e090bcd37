"""A new process that opens a contender's store and searches it. `benchmarks.speed` runs it.

It prints a line after its first result, and then its peak memory in MB.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

from benchmarks.contenders import CONTENDERS


class QueryEmbedder:
    model_name = "lookup"
    similarity_threshold = 0.4

    def __init__(self, vectors: dict[str, Any]) -> None:
        self.embed_query = vectors.__getitem__
        self.dimension = len(next(iter(vectors.values())))

    def embed_documents(self, texts: list[str]) -> list[Any]:
        return [self.embed_query(text) for text in texts]


def peak_megabytes() -> int:
    # Not ru_maxrss, which a child inherits from the large process that started it.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) // 1024


def main(name: str, folder: str, users: str) -> None:
    vectors = pickle.loads(sys.stdin.buffer.read())
    contender = CONTENDERS[name](Path(folder), QueryEmbedder(vectors), one_user=users == "1")
    queries = list(vectors)
    print(len(contender.search("user0", queries[0], 5)), flush=True)
    for number in range(max(len(queries), int(users))):
        contender.search(f"user{number % int(users)}", queries[number % len(queries)], 5)
    print(peak_megabytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
