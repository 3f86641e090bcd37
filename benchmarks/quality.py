"""Recall quality on labelled conversations, beside the peers, with one embedder and no language model.

Each line of DATA holds `turns` (dicts of `remember`'s arguments, `at` in ISO form), `questions` (each a `query` and
the ids of its `evidence`) and `unrelated` (queries that should recall nothing).
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.contenders import CONTENDERS, Item, open_contender
from benchmarks.records import chosen, data_parser, read_records
from hindsight_core import Hindsight, LocalEmbedder, RecallOptions

Search = Callable[[str], list[str]]


class EmbedOnce:
    """Spares embedding the same memory for every contender. Queries are embedded each time, as they are timed."""

    def __init__(self, embedder: Any) -> None:
        self._embedder = embedder
        self._known: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._embedder, name)

    def embed_documents(self, texts: list[str]) -> list[Any]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._embedder.embed_documents(new), strict=True))
        return [self._known[text] for text in texts]

    def embed_query(self, text: str) -> Any:
        return self._known[text] if text in self._known else self._embedder.embed_query(text)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--multilingual", action="store_true", help="give everyone the multilingual embedder")
    parser.add_argument("--reranker", action="store_true", help="give Hindsight the reranker")
    arguments = parser.parse_args()
    from hindsight_core.providers import LocalReranker, MultilingualEmbedder

    chats = chosen(read_records(arguments.data), arguments.records)
    embedder = EmbedOnce(MultilingualEmbedder() if arguments.multilingual else LocalEmbedder())
    options = RecallOptions(top_k=10, reranker=LocalReranker() if arguments.reranker else None)
    print(f"{'':15} recall@5  recall@10  silent off topic  ms with embedding")
    for name in arguments.only:
        scores: defaultdict[str, list[float]] = defaultdict(list)
        for chat in chats:
            with tempfile.TemporaryDirectory() as folder:
                if name == "Hindsight":
                    with Hindsight(Path(folder) / "memory.db", embedder=embedder, recall=options) as hindsight:
                        score(chat, load_hindsight(hindsight, chat), scores)
                elif search := load_peer(name, Path(folder), embedder, chat):
                    score(chat, search, scores)
                else:
                    break
        if scores:
            at_5, at_10, silent = (mean(scores[key] or [float("nan")]) for key in ("5", "10", "silent"))
            print(f"{name:15} {at_5:8.3f}  {at_10:9.3f}  {silent:16.3f}  {median(scores['ms']):17.1f}", flush=True)


def load_hindsight(hindsight: Hindsight, chat: dict[str, Any]) -> Search:
    turns = [turn | {"at": datetime.fromisoformat(turn["at"])} if "at" in turn else turn for turn in chat["turns"]]
    now = turns[-1]["at"] + timedelta(days=1) if "at" in turns[-1] else None
    memory = hindsight.scope()
    memory.remember_many(turns)
    return lambda query: [hit.id for hit in memory.recall(query, now=now).episodes]


def load_peer(name: str, folder: Path, embedder: Any, chat: dict[str, Any]) -> Search | None:
    """A peer gets the speaker in the text, as Hindsight embeds it."""
    if (peer := open_contender(name, folder, embedder, one_user=True)) is None:
        return None
    said = {turn["id"]: ": ".join(filter(None, [turn.get("speaker"), turn["text"]])) for turn in chat["turns"]}
    peer.add([Item("user", id, text) for id, text in said.items()])
    return lambda query: peer.search("user", query, 10)


def score(chat: dict[str, Any], search: Search, scores: defaultdict[str, list[float]]) -> None:
    for question in chat["questions"]:
        started = time.perf_counter()
        found = search(question["query"])
        scores["ms"].append(1000 * (time.perf_counter() - started))
        evidence = set(question["evidence"])
        for count in (5, 10):
            scores[str(count)].append(len(evidence & set(found[:count])) / len(evidence))
    scores["silent"] += [not search(query) for query in chat["unrelated"]]


if __name__ == "__main__":
    main()
