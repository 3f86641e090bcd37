"""A quantised sentence encoder in ONNX Runtime, which can begin on a text while its caller does other work."""

import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np

from hindsight_core import forks
from hindsight_core.model.search import Vector

WEIGHTS = "onnx/model_quantized.onnx"
FILES = ("tokenizer.json", WEIGHTS)

_MAX_TOKENS = 512
_MOST_BEGUN = 64


class Quantised:
    """One text to a run, and a run to a core: the output would shift with the rest of a batch."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each length of text.
        self._session = onnxruntime.InferenceSession(str(folder / WEIGHTS), options, ["CPUExecutionProvider"])
        self._begun: dict[int, Future[Vector]] = {}
        """By the hash of the text, which is not kept."""
        self._threads: set[threading.Thread] = set()
        self._spare_cores = (os.cpu_count() or 1) - 1
        self._lock = forks.Lock()
        forks.renew_in_child(self, Quantised._drop_begun)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._wait)  # A run holds locks, which a child would never get.

    def vector(self, text: str) -> Vector:
        with self._lock:
            begun = self._begun.pop(hash(text), None)
        return begun.result() if begun else self._run(self._inputs(text))

    def begin(self, texts: Sequence[str]) -> None:
        """In order, if a core is free. They are split here, so that the thread seldom needs Python's lock."""
        with self._lock:
            self._threads = {thread for thread in self._threads if thread.is_alive()}
            texts = [text for text in texts if hash(text) not in self._begun]
            if not texts or len(self._threads) >= self._spare_cores:
                return
            jobs = {hash(text): (Future[Vector](), self._inputs(text)) for text in texts}
            thread = threading.Thread(target=self._run_all, args=[jobs.values()], name="hindsight-embedder")
            try:
                thread.start()
            except RuntimeError:  # The process is ending, or may have no more threads.
                return
            self._threads.add(thread)
            self._begun |= {key: future for key, (future, _) in jobs.items()}
            while len(self._begun) > _MOST_BEGUN:
                del self._begun[next(iter(self._begun))]

    def _inputs(self, text: str) -> dict[str, Any]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}

    def _run(self, inputs: dict[str, Any]) -> Vector:
        total = self._session.run(None, inputs)[0][0].sum(axis=0, dtype=np.float64)
        vector: Vector = (total / np.sqrt(total @ total)).astype(np.float32)
        return vector

    def _run_all(self, jobs: Iterable[tuple[Future[Vector], dict[str, Any]]]) -> None:
        for future, inputs in jobs:
            try:
                future.set_result(self._run(inputs))
            except Exception as error:
                future.set_exception(error)

    def _wait(self) -> None:
        for thread in list(self._threads):
            thread.join()

    def _drop_begun(self) -> None:
        self._begun, self._threads = {}, set()
