"""Gathers the sources of settings, the strongest first."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hindsight_core.settings.dotenv_file import read_dotenv
from hindsight_core.settings.entries import Entry
from hindsight_core.settings.files import check_path
from hindsight_core.settings.resolved import Settings
from hindsight_core.settings.toml_file import read_toml
from hindsight_core.settings.variables import CONFIG, VARIABLES, entries_in, path_in, refuse_misspelt, strays

File = str | os.PathLike[str]


def read_env(env_file: File | None = None, config: File | None = None) -> Settings:
    """The environment, then `env_file` or ./.env, then `config` or the file that HINDSIGHT_CONFIG names."""
    layers: dict[Path | None, Mapping[str, str]] = {None: dict(os.environ)}
    warnings: list[str] = []
    dotenv = check_path("env_file", ".env" if env_file is None else env_file)
    # Some people call their virtual environment .env.
    if env_file is not None or (dotenv.exists() and not dotenv.is_dir()):
        layers[dotenv] = read_dotenv(dotenv, VARIABLES, os.environ)
        warnings += strays(layers[dotenv], dotenv)
    present = {name for variables in layers.values() for name in variables}
    entries: list[Entry] = []
    for file, variables in layers.items():
        refuse_misspelt(variables, file, present)
        entries += entries_in(variables, file)
        config = path_in(variables, CONFIG, file) if config is None else config
    files = [file for file in layers if file]
    if config is not None:
        files.append(check_path("config", config))
        more_entries, more_warnings = read_toml(files[-1])
        entries += more_entries
        warnings += more_warnings
    return Settings(entries, files, warnings)


def arguments_from_env(env_file: File | None, config: File | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    return read_env(env_file, config).arguments(overrides)


def arguments_from_toml(path: File, overrides: Mapping[str, Any]) -> dict[str, Any]:
    file = check_path("path", path)
    entries, warnings = read_toml(file)
    return Settings(entries, [file], warnings).arguments(overrides)
