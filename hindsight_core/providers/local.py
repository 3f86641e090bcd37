"""The default embedder: a small English model that runs in process."""

import logging
import os
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from hindsight_core.model.errors import ModelError
from hindsight_core.model.search import Vector

if TYPE_CHECKING:
    from fastembed import TextEmbedding

_log = logging.getLogger("hindsight")

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = "onnx/model_quantized.onnx"
_FILES = [_WEIGHTS, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
_RETRY_SECONDS = 300

_lock = threading.Lock()
_loaded: dict[Path | None, "TextEmbedding"] = {}


class LocalEmbedder:
    """all-MiniLM-L6-v2 (23 MB), fetched into the Hugging Face cache on first use, or read from `folder`."""

    model_name = _REPOSITORY
    dimension = 384
    similarity_threshold = 0.4
    scripts = ("latin",)

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self._folder = None if folder is None else Path(folder).expanduser()
        self._failure: tuple[float, str] | None = None

    def embed_documents(self, texts: list[str]) -> list[Vector]:
        # One at a time: a quantised model's output shifts with the rest of its batch.
        return list(self._model().embed(texts, batch_size=1))  # type: ignore[arg-type]

    def embed_query(self, text: str) -> Vector:
        return self.embed_documents([text])[0]

    def _model(self) -> "TextEmbedding":
        with _lock:
            if self._folder not in _loaded:
                if self._failure and time.monotonic() < self._failure[0]:
                    raise ModelError(self._failure[1])
                try:
                    _loaded[self._folder] = _load(self._folder or _fetch())
                except Exception as error:
                    message = (
                        f"Cannot load {_REPOSITORY} ({type(error).__name__}). Check the connection to huggingface.co, "
                        "or pass embedder=LocalEmbedder(folder) with a copy of the model."
                    )
                    self._failure = time.monotonic() + _RETRY_SECONDS, message
                    raise ModelError(message) from error
            return _loaded[self._folder]


def _fetch() -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(_REPOSITORY, name) for name in _FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[-1])).parent
    _log.warning("Downloading the embedding model %s (23 MB). This happens once.", _REPOSITORY)
    return Path(snapshot_download(_REPOSITORY, allow_patterns=_FILES))


def _load(folder: Path) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = f"hindsight/{_REPOSITORY}"
    if not any(model["model"] == name for model in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=_REPOSITORY), LocalEmbedder.dimension, _WEIGHTS
        )
    return TextEmbedding(name, specific_model_path=str(folder), cache_dir=str(folder))
