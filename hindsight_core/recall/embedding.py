"""The store's one embedder: checked against the stored vectors, and allowed to be down."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict

from hindsight_core.model.errors import EmbedderMismatchError, ModelError
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import Vector
from hindsight_core.providers.calibration import Calibration, declared_calibration, measure_calibration
from hindsight_core.providers.embedders import Embedder
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.stores.store import Store

_log = logging.getLogger("hindsight")

_TRIAL_TEXT = "Which embedder is this?"
# A query asks the store for its embedder at most this often. A write always does.
_TRUSTED_SECONDS = 2
_BATCH = 256
_FAILURES_MEANING_DOWN = 3
_SAME_MODEL_COSINE = 0.98


class Embedding:
    def __init__(self, embedder: Embedder, store: Store, stored_text: Callable[[Scope, str], str | None]) -> None:
        """`stored_text` gives the text of an entry in the search index."""
        self.embedder = embedder
        self.failure: str | None = None
        """Why the latest call failed, until one works."""
        self._store = store
        self._stored_text = stored_text
        self._properties = PropertyTable(store.database)
        self._calibration = declared_calibration(embedder)
        self._accepted: dict[str, object] | None = None
        self._trusted_until = 0.0

    def documents(self, texts: Sequence[str]) -> list[Vector | None]:
        """None for each text that could not be embedded."""
        vectors: list[Vector | None] = []
        while len(vectors) < len(texts):
            batch = self._batch(texts[len(vectors) : len(vectors) + _BATCH])
            vectors += batch
            if all(vector is None for vector in batch):
                break
        return vectors + [None] * (len(texts) - len(vectors))

    def documents_if_able(self, texts: Sequence[str]) -> list[Vector | None]:
        """For work that another embedder than the store's must not stop."""
        try:
            return self.documents(texts)
        except EmbedderMismatchError:
            return [None] * len(texts)

    def query(self, text: str) -> Vector | None:
        try:
            vector = self.embedder.query(text)
        except ModelError as error:
            self._note_failure(error)
            return None
        self.failure = None
        if time.monotonic() < self._trusted_until and self._accepted and self._accepted["dimension"] == len(vector):
            return vector
        return vector if self._agrees_with_store(len(vector)) else None

    @property
    def known_calibration(self) -> Calibration | None:
        """Without calling the embedder."""
        return self._calibration

    def calibration(self) -> Calibration:
        if self._calibration is None:
            stored = self._properties.get("calibration")
            prefixes = self.embedder.prefix("query"), self.embedder.prefix("document")
            name = f"{self.embedder.name} {prefixes}" if any(prefixes) else self.embedder.name
            if stored and stored.pop("embedder") == name:
                self._calibration = Calibration(stored["threshold"], stored["floor"], tuple(stored["scripts"]))
            elif measured := measure_calibration(self.embedder):
                self._properties.set("calibration", asdict(measured) | {"embedder": name})
                self._calibration = measured
        return self._calibration or Calibration()

    def verify(self) -> None:
        """Refuse the wrong embedder before a write that does not embed yet."""
        if self._accepted is None and self._properties.get("embedder"):
            if self.embedder.dimension:
                self._agrees_with_store(self.embedder.dimension)
            else:
                self.query(_TRIAL_TEXT)

    def claim(self, dimension: int) -> None:
        """Within the transaction that stores vectors: refuse them if the store has since moved to another embedder."""
        pinned = self._properties.get("embedder")
        if pinned not in (self._accepted, self._identity(dimension)) or pinned["dimension"] != dimension:
            raise self._mismatch(pinned, dimension)

    def adopt(self) -> None:
        """Make this the store's embedder, dropping any other's vectors. It must work first."""
        dimension = len(self.embedder.query(_TRIAL_TEXT))
        with self._store.database.transaction():
            if self._properties.get("embedder") != self._identity(dimension):
                self._pin(dimension)

    def _pin(self, dimension: int) -> None:
        self._properties.set("embedder", self._identity(dimension))
        self._store.index.reset_vectors(dimension)

    def _batch(self, texts: Sequence[str]) -> list[Vector | None]:
        try:
            vectors = self.embedder.documents(texts)
        except ModelError as error:
            self._note_failure(error)
            return self._one_by_one(texts) if len(texts) > 1 else [None]
        self.failure = None
        if self._accepted is None and self._properties.get("embedder") is None:
            # The first to embed sets the store's embedder, with every other writer shut out.
            with self._store.database.transaction():
                if self._properties.get("embedder") is None:
                    self._pin(vectors.shape[1])
        return list(vectors) if self._agrees_with_store(vectors.shape[1]) else [None] * len(texts)

    def _one_by_one(self, texts: Sequence[str]) -> list[Vector | None]:
        """One text that the model refuses must not hold back the others."""
        vectors: list[Vector | None] = []
        for text in texts:
            is_down = len(vectors) >= _FAILURES_MEANING_DOWN and all(
                v is None for v in vectors[-_FAILURES_MEANING_DOWN:]
            )
            vectors += [None] if is_down else self._batch([text])
        return vectors

    def _agrees_with_store(self, dimension: int) -> bool:
        """Raises if it does not. False if that cannot be told while the embedder is down."""
        pinned = self._properties.get("embedder")
        # A prefix may move a vector too little for the comparison below to see, and still spoil the ranking.
        if pinned is not None and (
            pinned["dimension"] != dimension or pinned.get("prefix", "") != self.embedder.prefix("document")
        ):
            raise self._mismatch(pinned, dimension)
        if pinned not in (None, self._accepted, self._identity(dimension)):
            try:
                if not self._repeats_a_stored_vector():
                    raise self._mismatch(pinned, dimension)
            except ModelError as error:
                self._note_failure(error)
                return False
        self._accepted, self._trusted_until = pinned, time.monotonic() + _TRUSTED_SECONDS
        return True

    def _repeats_a_stored_vector(self) -> bool:
        """The same model may come under another name, through a wrapper or another framework."""
        if sample := self._store.index.sample():
            scope, id, stored = sample
            if (text := self._stored_text(scope, id)) is not None:
                return float(self.embedder.documents([text])[0] @ stored) > _SAME_MODEL_COSINE
        return False

    def _identity(self, dimension: int) -> dict[str, object]:
        prefix = self.embedder.prefix("document")
        return {"name": self.embedder.name, "dimension": dimension, **({"prefix": prefix} if prefix else {})}

    def _mismatch(self, pinned: dict[str, object], dimension: int) -> EmbedderMismatchError:
        return EmbedderMismatchError(
            f"{self._store.name} was embedded with {_described(pinned)}, but this "
            f"embedder is {_described(self._identity(dimension))}. Pass the original embedder, or re-embed "
            "the store with hindsight.reembed() or `hindsight-memory reembed`."
        )

    def _note_failure(self, error: ModelError) -> None:
        if self.failure is None:
            _log.warning("%s Writes are kept, and recall is by keyword until the embedder works.", error)
        self.failure = str(error)


def _described(identity: dict[str, object]) -> str:
    prefix = f", document prefix {identity['prefix']!r}" if "prefix" in identity else ""
    return f"{identity['name']} ({identity['dimension']} dimensions{prefix})"
