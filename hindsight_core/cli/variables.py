"""The command's own variables, which are read from where the library's settings are."""

import os
from pathlib import Path

import click

from hindsight_core.settings.dotenv_file import read_dotenv
from hindsight_core.settings.files import read_text


def variable(name: str, env_file: Path | None) -> str | None:
    """From the environment, or else from `env_file` or ./.env."""
    value, path = os.environ.get(name, ""), env_file or Path(".env")
    if not value and path.is_file():
        value = read_dotenv(path, [name], os.environ).get(name, "")
    return value.strip() or None


def secret(name: str, env_file: Path | None) -> str | None:
    """Also from the file that NAME_FILE names, as Docker passes secrets."""
    value = variable(name, env_file)
    if value is None and (path := variable(f"{name}_FILE", env_file)):
        return read_text(Path(path), f"the file that {name}_FILE names").strip()
    return value


class VariableOption(click.Option):
    """An option whose `envvar` may also stand in the file of variables."""

    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        env_file = ctx.params.get("env_file")
        return variable(str(self.envvar), env_file if isinstance(env_file, Path) else None)
