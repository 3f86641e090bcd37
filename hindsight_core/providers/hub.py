"""Loads a model on first use, from a folder or the Hugging Face hub, and shares it within the process."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from hindsight_core import forks
from hindsight_core.model.checks import wrong_type
from hindsight_core.model.errors import ModelError

T = TypeVar("T")
Folder = str | os.PathLike[str] | None

_log = logging.getLogger("hindsight")
_ANSWER_SECONDS = 10
_LEAST_DOWNLOAD_SECONDS = 30
_SECONDS_PER_MEGABYTE = 0.25
_RETRY_SECONDS = 60


def check_folder(folder: object) -> Path | None:
    if not (folder is None or isinstance(folder, str | os.PathLike)):
        raise wrong_type("folder", "a path", folder)
    return None if folder is None else Path(folder).expanduser()


class Release(NamedTuple):
    repository: str
    revision: str
    """A commit, so that a change on the hub cannot put another model's vectors into a store."""
    files: Sequence[str]
    """The first must be small, and lie at the top of the repository."""
    megabytes: int


class HubModel(Generic[T]):
    def __init__(self, release: Release, load: Callable[[Path], T]) -> None:
        self._release = release
        self._load = load
        self._lock = forks.Lock()
        self._loaded: dict[Path | None, T] = {}
        self._download: _Download | None = None

    def get(self, folder: Path | None) -> T:
        if folder in self._loaded:
            return self._loaded[folder]
        source = folder or self._cached() or self._downloaded()
        with self._lock:
            if folder not in self._loaded:
                try:
                    self._loaded[folder] = self._load(source)
                except Exception as error:
                    raise ModelError(
                        f"Cannot load {self._release.repository} from {source} ({type(error).__name__}). "
                        f"The folder must hold whole copies of {', '.join(self._release.files)}."
                    ) from error
            return self._loaded[folder]

    def if_loaded(self, folder: Path | None) -> T | None:
        return self._loaded.get(folder)

    def _cached(self) -> Path | None:
        """A copy of the main branch serves too: it may be what a store was embedded with, and needs no network."""
        from huggingface_hub import try_to_load_from_cache

        repository, pinned, files, _ = self._release
        for revision in (pinned, "main"):
            paths = [try_to_load_from_cache(repository, name, revision=revision) for name in files]
            if all(isinstance(path, str) for path in paths):
                return Path(str(paths[0])).parent
        return None

    def _downloaded(self) -> Path:
        with self._lock:
            if self._download is None or self._download.is_given_up():
                # Only the first attempt is waited for, so that an outage slows no later call down.
                self._download = _Download(self._release, is_awaited=self._download is None)
            download = self._download
        return download.folder()


class _Download:
    """On a thread that can be left behind, since the hub's client may wait for ever. It goes on after callers stop."""

    def __init__(self, release: Release, *, is_awaited: bool) -> None:
        from huggingface_hub import hf_hub_download

        self._release = release
        self._folder: Path | None = None
        self._failure: Exception | None = None
        self._has_answered = False
        self._started = time.monotonic()
        self._is_awaited = is_awaited
        if is_awaited:
            _log.warning("Downloading the model %s (%d MB). This happens once.", release.repository, release.megabytes)
        self._thread = threading.Thread(target=self._fetch, args=[hf_hub_download], name="hindsight-hub", daemon=True)
        self._thread.start()

    def is_given_up(self) -> bool:
        is_due = time.monotonic() >= self._started + _RETRY_SECONDS
        if self._thread.is_alive():
            return is_due and not self._has_answered
        # With no outcome, its thread stayed in the parent of a fork.
        return is_due if self._failure else self._folder is None

    def folder(self) -> Path:
        repository, _, _, megabytes = self._release
        self._wait_until(_ANSWER_SECONDS)
        if self._has_answered:
            self._wait_until(max(_LEAST_DOWNLOAD_SECONDS, megabytes * _SECONDS_PER_MEGABYTE))
        if self._folder:
            return self._folder
        if self._has_answered and self._thread.is_alive():
            problem = f"{repository} ({megabytes} MB) is still downloading. Keep this process running"
        else:
            cause = type(self._failure).__name__ if self._failure else "no answer"
            problem = f"Cannot download {repository} ({cause}). Check the connection to huggingface.co"
        raise ModelError(f"{problem}, or pass the folder of a copy of the model.")

    def _wait_until(self, seconds: float) -> None:
        if self._is_awaited:
            self._thread.join(max(self._started + seconds - time.monotonic(), 0))

    def _fetch(self, download: Callable[..., str]) -> None:
        # File by file: `snapshot_download` has a pool of threads, which Python would wait for at exit.
        repository, revision, files, _ = self._release
        paths = []
        try:
            for name in files:
                paths.append(download(repository, name, revision=revision))
                self._has_answered = True
        except Exception as error:
            self._failure = error
        else:
            self._folder = Path(paths[0]).parent
