"""Reads the environment and TOML files into `Hindsight`'s arguments."""

import os
from typing import Any


def arguments_from_env(
    env_file: str | os.PathLike[str] | None, config: str | os.PathLike[str] | None, overrides: dict[str, Any]
) -> dict[str, Any]:
    raise NotImplementedError


def arguments_from_toml(path: str | os.PathLike[str], overrides: dict[str, Any]) -> dict[str, Any]:
    raise NotImplementedError
