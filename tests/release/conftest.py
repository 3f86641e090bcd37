import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def released(back_end, request, tmp_path_factory):
    """Gives a fresh copy of a kept store, such as "format-4". One dump holds what all its format's files hold."""

    def copy(name):
        if back_end == "sqlite":
            return shutil.copy(FIXTURES / f"{name}.db", tmp_path_factory.mktemp("store"))
        from tests.support.postgres_dumps import load

        return load(request.getfixturevalue("postgres"), FIXTURES / f"{name.removesuffix('-tools')}-postgres.sql")

    return copy
