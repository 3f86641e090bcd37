"""Reads the environment, .env files and TOML files into `Hindsight`'s arguments."""

from hindsight_core.settings.reading import arguments_from_env, arguments_from_toml, read_env
from hindsight_core.settings.resolved import Settings

__all__ = ["Settings", "arguments_from_env", "arguments_from_toml", "read_env"]
