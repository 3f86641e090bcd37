import re
from pathlib import Path

from hindsight_core.settings import read_env
from hindsight_core.settings.catalogue import SETTINGS
from tests.support.environment import clear_settings

PAGE = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")


def prepare(request):
    clear_settings(request.getfixturevalue("monkeypatch"))
    return {}


def check(names):
    assert Path("hindsight.db").exists()
    assert [setting.key for setting in SETTINGS if f"`{setting.variables[0]}`" not in PAGE] == []
    for language, content in re.findall(r"```(sh|toml)\n(.*?)```", PAGE, re.DOTALL):
        Path(language).write_text(content)
    assert read_env("sh", "toml").warnings == ()
