"""Reads the [llm] and [memory] tables of a TOML file, which may be OpenHands' own."""

import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hindsight_core.model.checks import suggestion
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.settings.catalogue import BY_KEY, SETTINGS
from hindsight_core.settings.entries import Entry, is_blank, read_entry
from hindsight_core.settings.files import read_text
from hindsight_core.text.inert import visible
from hindsight_core.text.redaction import redact
from hindsight_core.text.sizes import clip, one_line

Key = tuple[str, ...]

_KEYS = [tuple(key.split(".")) for key in BY_KEY]
_TABLES = list(dict.fromkeys(key[:depth] for key in _KEYS for depth in range(1, len(key))))
# OpenHands has these in [llm], for its own agent.
_OPENHANDS_KEYS = """
    api_version aws_access_key_id aws_region_name aws_secret_access_key caching_prompt custom_llm_provider
    custom_tokenizer disable_vision drop_params embedding_base_url embedding_deployment_name embedding_model
    input_cost_per_token log_completions log_completions_folder max_input_tokens max_message_chars modify_params
    native_tool_calling ollama_base_url output_cost_per_token reasoning_effort retry_max_wait retry_min_wait
    retry_multiplier safety_settings seed top_k top_p
"""


def read_toml(path: Path) -> tuple[list[Entry], list[str]]:
    """The file's entries, and warnings about what has no effect."""
    try:
        document = tomllib.loads(read_text(path))
    except InvalidInputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(
            f"{path} is not valid TOML: {_quoted(str(error), 200)}. Text goes in straight quotes, and backslashes in "
            "'single' ones."
        ) from None
    found = list(_walk((), document, path))
    # In the order of the catalogue, where a URL comes before a host.
    entries = sorted((item for item in found if isinstance(item, Entry)), key=lambda e: SETTINGS.index(e.setting))
    warnings = [item for item in found if isinstance(item, str)]
    if not document.keys() & {"llm", "memory"}:
        warnings.append(f"{path} has no [llm] or [memory] table, so it sets nothing.")
    return entries, warnings


def _walk(table: Key, content: dict[str, Any], path: Path) -> Iterator[Entry | str]:
    for name, value in content.items():
        key = (*table, name)
        dotted = _quoted(".".join(key), 80)
        if key in _KEYS:
            if not is_blank(value):
                yield read_entry(BY_KEY[dotted], dotted, value, path)
        elif key in _TABLES:
            if not isinstance(value, dict):
                raise InvalidInputError(f"{dotted} in {path} must be a table. Put its keys under [{dotted}].")
            yield from _walk(key, value, path)
        elif table[:1] == ("llm",) and name in _OPENHANDS_KEYS.split():
            yield f"{dotted} in {path} is OpenHands' own, and has no effect here."
        elif not _may_be_foreign(key, value):
            raise InvalidInputError(f"{dotted} in {path} is not a setting. {_advice(key)}")
        elif not table and (home := _homes(name)):
            yield f"[{dotted}] in {path} has no effect here. Hindsight reads {home[0]}."


def _may_be_foreign(key: Key, value: object) -> bool:
    """Other programs have their own top-level tables, and OpenHands names further models under [llm]."""
    *table, name = key
    is_table = isinstance(value, dict)
    if table and not (table == ["llm"] and is_table):
        return False
    siblings = [known[-1] for known in _TABLES if list(known[:-1]) == table]
    is_slip = get_close_matches(name.lower()[:100], siblings, cutoff=0.8 if table else 0.66) or name.startswith(
        "memory."
    )
    return not is_slip and (is_table or not _homes(name))


def _homes(name: str) -> list[str]:
    return [".".join(known) for known in (*_TABLES, *_KEYS) if known[-1] == name][::-1]


def _advice(key: Key) -> str:
    name = key[-1].lower().replace("-", "_")
    siblings = [known[-1] for known in (*_KEYS, *_TABLES) if known[:-1] == key[:-1]]
    by_variable = [dotted for dotted, setting in BY_KEY.items() if f"MEMORY_{name.upper()}" in setting.variables]
    if name not in siblings and (homes := _homes(name) or by_variable):
        return f"Did you mean {' or '.join(homes[:3])}?"
    return suggestion(name, siblings)


def _quoted(text: str, max_chars: int) -> str:
    return clip(one_line(visible(redact(text[:1_000]))), max_chars)
