"""The `hindsight-memory` command."""

from hindsight_core.cli.group import main

__all__ = ["main"]
