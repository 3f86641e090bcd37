"""The parts of one open Hindsight that every tier builds on."""

import logging
from collections.abc import Callable
from functools import cached_property

from hindsight_core.episodic.embedding import Embedding
from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.recorder import Recorder
from hindsight_core.episodic.runs import ErrorTest
from hindsight_core.facade.background import Background
from hindsight_core.facade.workers import Workers
from hindsight_core.model.episodes import WriteStrategy
from hindsight_core.model.errors import StoreError
from hindsight_core.providers.chat import ChatModel
from hindsight_core.providers.embedders import Embedder
from hindsight_core.recall.candidates import CandidateSearch
from hindsight_core.recall.episodes import EpisodeFinder
from hindsight_core.recall.marks import RecallMarks
from hindsight_core.recall.options import RecallOptions
from hindsight_core.stores.store import Store

_log = logging.getLogger("hindsight")


class Core:
    def __init__(
        self,
        store: Store,
        *,
        embedder: Embedder,
        llm: ChatModel | None,
        recall_options: RecallOptions,
        write_strategy: WriteStrategy,
        is_error: ErrorTest,
        summary_prompt: str,
    ) -> None:
        self.store = store
        self.llm = llm
        self.recall_options = recall_options
        self.background = Background()
        self.embedding = Embedding(embedder, store)
        self.journal = Journal(store, self.embedding)
        self.recorder = Recorder(self.journal, llm, summary_prompt, write_strategy, is_error)
        self.episode_finder = EpisodeFinder(
            CandidateSearch(store.index, self.journal.table, self.embedding), self.journal.table
        )
        self.marks = RecallMarks(store.database)
        self.catch_up_jobs: list[Callable[[], object]] = [
            self.embed_pending,
            self.marks.save,
            store.database.finish_scrub,
        ]
        """All deferred work, for `Hindsight.catch_up`."""
        self.user_erasers: list[Callable[[str], object]] = [store.index.remove_user, self.journal.table.delete_user]
        """Each erases one kind of a user's data, within one transaction."""
        self.after_erasure: list[Callable[[], object]] = [store.database.scrub]
        """Run once any erasure has committed."""
        self.closers: list[Callable[[], object]] = [self.background.close, self.marks.save, store.database.finish_scrub]

    @cached_property
    def workers(self) -> Workers:
        workers = Workers()
        self.closers.append(workers.close)
        return workers

    def embed_pending(self) -> int:
        return self.journal.embed_pending(lambda count: not self.background.is_closing)

    def finish_erasure(self) -> None:
        for finish in self.after_erasure:
            finish()

    def close(self) -> None:
        closers, self.closers = self.closers, []
        for close in closers:
            try:
                close()
            except StoreError as error:
                _log.warning("While closing: %s", error)
        self.store.database.close()
