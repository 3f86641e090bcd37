"""Loads a model on first use, from a folder or the Hugging Face hub, and shares it within the process."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from hindsight_core import forks
from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import ModelError

T = TypeVar("T")
Folder = str | os.PathLike[str] | None

_log = logging.getLogger("hindsight")
_RETRY_SECONDS = 300


def check_folder(folder: object) -> Path | None:
    if not (folder is None or isinstance(folder, str | os.PathLike)):
        raise wrong_type("folder", "a path", folder)
    return None if folder is None else Path(folder).expanduser()


class HubModel(Generic[T]):
    def __init__(self, repository: str, files: Sequence[str], megabytes: int, load: Callable[[Path], T]) -> None:
        """The first of `files` must lie at the top of the repository."""
        self._repository = repository
        self._files = files
        self._megabytes = megabytes
        self._load = load
        self._lock = forks.Lock()
        self._loaded: dict[Path | None, T] = {}
        self._no_download_before = 0.0

    def get(self, folder: Path | None) -> T:
        with self._lock:
            if folder not in self._loaded:
                source = folder or self._cached() or self._download()
                try:
                    self._loaded[folder] = self._load(source)
                except Exception as error:
                    raise ModelError(
                        f"Cannot load {self._repository} from {source} ({type(error).__name__}). "
                        f"The folder must hold whole copies of {', '.join(self._files)}."
                    ) from error
            return self._loaded[folder]

    def _cached(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        paths = [try_to_load_from_cache(self._repository, name) for name in self._files]
        return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None

    def _download(self) -> Path:
        from huggingface_hub import snapshot_download

        failure = ModelError(
            f"Cannot download {self._repository}. Check the connection to huggingface.co, "
            "or pass the folder of a copy of the model."
        )
        if time.monotonic() < self._no_download_before:
            raise failure
        _log.warning("Downloading the model %s (%d MB). This happens once.", self._repository, self._megabytes)
        try:
            return Path(snapshot_download(self._repository, allow_patterns=list(self._files)))
        except Exception as error:
            self._no_download_before = time.monotonic() + _RETRY_SECONDS
            raise failure from error
