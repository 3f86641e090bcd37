"""Hindsight and its peers behind one interface. Each gets the same texts and embedder, and its own bulk route."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False")

_BATCH = 5_000


class Item(NamedTuple):
    user: str
    id: str
    text: str


class Contender(Protocol):
    def __init__(self, folder: Path, embedder: Any, *, one_user: bool) -> None:
        """With `one_user`, a peer is spared its filter."""

    def add(self, items: Sequence[Item]) -> None: ...

    def search(self, user: str, query: str, count: int) -> list[str]: ...


class HindsightMemory:
    def __init__(self, folder: Path, embedder: Any, *, one_user: bool) -> None:
        from hindsight_core import Hindsight

        self.hindsight = Hindsight(folder / "memory.db", embedder=embedder)

    def add(self, items: Sequence[Item]) -> None:
        for user, batch in _by_user(items):
            self.hindsight.scope(user).remember_many([{"id": item.id, "text": item.text} for item in batch])

    def search(self, user: str, query: str, count: int) -> list[str]:
        return [hit.id for hit in self.hindsight.scope(user).recall(query, top_k=count).episodes]


class LangGraphInMemory:
    def __init__(self, folder: Path, embedder: Any, *, one_user: bool) -> None:
        self._store = self._open(
            folder, {"dims": embedder.dimension, "embed": for_langchain(embedder), "fields": ["text"]}
        )

    def _open(self, folder: Path, index: Any) -> Any:
        from langgraph.store.memory import InMemoryStore

        return InMemoryStore(index=index)

    def add(self, items: Sequence[Item]) -> None:
        from langgraph.store.base import PutOp

        for user, batch in _by_user(items):
            # One batch may not hold the same text twice.
            rounds: dict[str, int] = {}
            batches: dict[int, list[PutOp]] = {}
            for item in batch:
                rounds[item.text] = rounds.get(item.text, 0) + 1
                batches.setdefault(rounds[item.text], []).append(
                    PutOp((user, "memories"), item.id, {"text": item.text})
                )
            for operations in batches.values():
                self._store.batch(operations)

    def search(self, user: str, query: str, count: int) -> list[str]:
        return [hit.key for hit in self._store.search((user, "memories"), query=query, limit=count)]


class LangGraphSqlite(LangGraphInMemory):
    def _open(self, folder: Path, index: Any) -> Any:
        import sqlite3

        from langgraph.store.sqlite import SqliteStore

        connection = sqlite3.connect(folder / "langgraph.db", check_same_thread=False, isolation_level=None)
        if not hasattr(connection, "enable_load_extension"):
            raise ImportError("this Python cannot load SQLite extensions")
        store = SqliteStore(connection, index=index | {"text_fields": index["fields"]})
        store.setup()
        return store


class LlamaIndexVectors:
    """The store under LlamaIndex's vector memory, asked directly."""

    def __init__(self, folder: Path, embedder: Any, *, one_user: bool) -> None:
        from llama_index.core.vector_stores import SimpleVectorStore

        self._store, self._embedder, self._one_user = SimpleVectorStore(), embedder, one_user

    def add(self, items: Sequence[Item]) -> None:
        from llama_index.core.schema import TextNode

        vectors = self._embedder.embed_documents([item.text for item in items])
        self._store.add(
            [
                TextNode(id_=item.id, text=item.text, embedding=vector.tolist(), metadata={"user": item.user})
                for item, vector in zip(items, vectors, strict=True)
            ]
        )

    def search(self, user: str, query: str, count: int) -> list[str]:
        from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery

        filters = None if self._one_user else MetadataFilters(filters=[MetadataFilter(key="user", value=user)])
        vector = self._embedder.embed_query(query).tolist()
        return list(self._store.query(VectorStoreQuery(vector, count, filters=filters)).ids or [])


class Chroma:
    def __init__(self, folder: Path, embedder: Any, *, one_user: bool) -> None:
        import chromadb

        client = chromadb.PersistentClient(folder / "chroma", chromadb.Settings(anonymized_telemetry=False))
        self._collection = client.get_or_create_collection("memories", metadata={"hnsw:space": "cosine"})
        self._embedder, self._one_user = embedder, one_user

    def add(self, items: Sequence[Item]) -> None:
        for start in range(0, len(items), _BATCH):
            users, ids, texts = map(list, zip(*items[start : start + _BATCH], strict=True))
            self._collection.add(ids, self._embedder.embed_documents(texts), [{"user": user} for user in users], texts)

    def search(self, user: str, query: str, count: int) -> list[str]:
        where = None if self._one_user else {"user": user}
        return self._collection.query([self._embedder.embed_query(query)], n_results=count, where=where)["ids"][0]


class Mem0:
    """On its default local Qdrant, with `infer=False`, so that it calls no language model."""

    threshold = 0.1  # Its default

    def __init__(self, folder: Path, embedder: Any, *, one_user: bool) -> None:
        os.environ["MEM0_DIR"] = str(folder)
        from langchain_core.language_models import FakeListChatModel
        from mem0 import Memory

        qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": embedder.dimension}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "embedder": {"provider": "langchain", "config": {"model": for_langchain(embedder)}},
                "llm": {"provider": "langchain", "config": {"model": FakeListChatModel(responses=[])}},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self._ids: dict[str, str] = {}
        self._memory.search("load the keyword model", filters={"user_id": "nobody"})

    def add(self, items: Sequence[Item]) -> None:
        for user, batch in _by_user(items):
            added = self._memory.add(
                [{"role": "user", "content": item.text} for item in batch], user_id=user, infer=False
            )
            self._ids |= {result["id"]: item.id for result, item in zip(added["results"], batch, strict=True)}

    def search(self, user: str, query: str, count: int) -> list[str]:
        found = self._memory.search(query, top_k=count, filters={"user_id": user}, threshold=self.threshold)
        return [self._ids[result["id"]] for result in found["results"]]


class PlainBm25:
    """rank-bm25 over stems, less stop words, and over characters and bigrams for Chinese. For one user only."""

    def __init__(self, folder: Path, embedder: Any, *, one_user: bool) -> None:
        import Stemmer

        from hindsight_core.text.terms import STOP_WORDS

        self._stem, self._stop_words = Stemmer.Stemmer("english").stemWords, STOP_WORDS

    def add(self, items: Sequence[Item]) -> None:
        from rank_bm25 import BM25Okapi

        self._ids = [item.id for item in items]
        self._index = BM25Okapi([self._terms(item.text) for item in items])

    def search(self, user: str, query: str, count: int) -> list[str]:
        return self._index.get_top_n(self._terms(query), self._ids, count)

    def _terms(self, text: str) -> list[str]:
        words = self._stem([word for word in re.findall("[a-z0-9]+", text.lower()) if word not in self._stop_words])
        return [*words, *re.findall("[\u4e00-\u9fff]", text), *re.findall("(?=([\u4e00-\u9fff]{2}))", text)]


CONTENDERS: dict[str, type[Contender]] = {
    "Hindsight": HindsightMemory,
    "InMemoryStore": LangGraphInMemory,
    "SqliteStore": LangGraphSqlite,
    "LlamaIndex": LlamaIndexVectors,
    "Chroma": Chroma,
    "mem0": Mem0,
    "BM25": PlainBm25,
}


def open_contender(name: str, folder: Path, embedder: Any, *, one_user: bool) -> Contender | None:
    """None, with the reason printed, for a peer that cannot run here."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return CONTENDERS[name](folder, embedder, one_user=one_user)
    except ImportError as error:
        print(f"{name} is left out: {error}")
        return None


def _by_user(items: Sequence[Item]) -> Iterator[tuple[str, list[Item]]]:
    users: dict[str, list[Item]] = {}
    for item in items:
        users.setdefault(item.user, []).append(item)
    for user, owned in users.items():
        for start in range(0, len(owned), _BATCH):
            yield user, owned[start : start + _BATCH]


def for_langchain(embedder: Any) -> Any:
    from langchain_core.embeddings import Embeddings

    class Lists(Embeddings):
        def embed_documents(self, texts: list[str]) -> list[list[float]]:
            return [vector.tolist() for vector in embedder.embed_documents(texts)]

        def embed_query(self, text: str) -> list[float]:
            return embedder.embed_query(text).tolist()

    return Lists()
