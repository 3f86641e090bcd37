"""`Hindsight`'s methods that tend every scope."""

from hindsight_core.facade.engine import Engine


class Upkeep:
    _engine: Engine
