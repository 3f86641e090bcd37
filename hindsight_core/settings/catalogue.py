"""Every setting: its TOML key, its variables, the argument that it becomes, and the entry that gives it a value."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hindsight_core.model.errors import InvalidInputError
from hindsight_core.settings import kinds
from hindsight_core.text.inert import visible
from hindsight_core.text.redaction import redact


@dataclass(frozen=True, slots=True)
class Setting:
    key: str
    kind: kinds.Kind
    variables: tuple[str, ...]
    """The first is the documented one, and wins over the others."""
    group: str
    argument: str


def _table(table: str, group: str, *rows: tuple[str, kinds.Kind, str]) -> list[Setting]:
    """A row's name is `key`, or `key:argument` where the two differ."""
    return [
        Setting(f"{table}.{name.partition(':')[0]}", kind, tuple(variables.split()), group, name.rpartition(":")[2])
        for name, kind, variables in rows
    ]


def _model(table: str, prefix: str, *rows: tuple[str, kinds.Kind, str]) -> list[Setting]:
    return _table(
        table,
        table.rpartition(".")[2],
        ("model", kinds.text, f"{prefix}_MODEL"),
        ("base_url", kinds.address, f"{prefix}_API_BASE {prefix}_BASE_URL"),
        ("api_key", kinds.secret, f"{prefix}_API_KEY"),
        ("timeout", kinds.number, f"{prefix}_TIMEOUT"),
        ("num_retries:max_retries", kinds.count, f"{prefix}_NUM_RETRIES"),
        *rows,
    )


def _chat(table: str, prefix: str) -> list[Setting]:
    return _model(
        table,
        prefix,
        ("temperature", kinds.or_none(kinds.number), f"{prefix}_TEMPERATURE"),
        ("max_output_tokens", kinds.or_none(kinds.count), f"{prefix}_MAX_OUTPUT_TOKENS"),
    )


def _server(name: str) -> list[Setting]:
    prefix = name.upper()
    return _table(
        f"memory.{name}",
        name,
        ("url", kinds.address, f"{prefix}_URL {prefix}_URI"),
        ("host", kinds.address, f"{prefix}_HOST"),
        ("port", kinds.port, f"{prefix}_PORT"),
        ("db", kinds.count if name == "redis" else kinds.text, f"{prefix}_DB {prefix}_DATABASE"),
        ("user", kinds.text, f"{prefix}_USER {prefix}_USERNAME"),
        ("password", kinds.secret, f"{prefix}_PASSWORD"),
    )


SETTINGS = (
    *_table(
        "memory",
        "hindsight",
        ("db", kinds.location, "HINDSIGHT_DB"),
        ("wait_seconds", kinds.number, "HINDSIGHT_WAIT_SECONDS"),
        ("write_strategy", kinds.text, "MEMORY_WRITE_STRATEGY"),
        ("profile", kinds.flag, "MEMORY_PROFILE"),
        ("traces", kinds.flag, "MEMORY_TRACES"),
        ("span_text", kinds.flag, "MEMORY_SPAN_TEXT"),
    ),
    *_table(
        "memory.retention",
        "retention",
        ("max_age_days", kinds.or_none(kinds.number), "MEMORY_RETENTION_MAX_AGE_DAYS"),
        ("trace_days", kinds.or_none(kinds.number), "MEMORY_RETENTION_TRACE_DAYS"),
        ("expired_days", kinds.number, "MEMORY_RETENTION_EXPIRED_DAYS"),
    ),
    *_server("postgres"),
    *_server("redis"),
    *_table("memory.redis", "working", ("ttl_seconds:ttl", kinds.or_none(kinds.count), "MEMORY_TTL_SECONDS")),
    *_server("neo4j"),
    *_chat("llm", "LLM"),
    *_chat("llm.condenser", "CONDENSER"),
    *_model(
        "memory.embedding",
        "EMBEDDING",
        ("dimensions", kinds.count, "EMBEDDING_DIMENSIONS"),
        ("batch_size", kinds.count, "EMBEDDING_BATCH_SIZE"),
        ("query_prefix", kinds.prefix, "EMBEDDING_QUERY_PREFIX"),
        ("document_prefix", kinds.prefix, "EMBEDDING_DOCUMENT_PREFIX"),
        ("folder", kinds.path, "EMBEDDING_FOLDER"),
    ),
    *_table(
        "memory",
        "working",
        ("enable_condenser", kinds.flag, "MEMORY_ENABLE_CONDENSER"),
        ("max_events", kinds.or_none(kinds.count), "MEMORY_MAX_EVENTS"),
        ("max_tokens", kinds.or_none(kinds.count), "MEMORY_MAX_TOKENS"),
        ("keep_first", kinds.count, "MEMORY_KEEP_FIRST"),
        ("max_browser_outputs", kinds.count, "MEMORY_MAX_BROWSER_OUTPUTS"),
        ("max_message_chars", kinds.count, "MEMORY_MAX_MESSAGE_CHARS"),
        ("max_summary_tokens", kinds.count, "MEMORY_MAX_SUMMARY_TOKENS"),
        ("vision", kinds.flag, "MEMORY_VISION"),
        ("remember_summaries", kinds.flag, "MEMORY_REMEMBER_SUMMARIES"),
        ("persist", kinds.flag, "MEMORY_PERSIST"),
    ),
    *_table("memory.condenser_pipeline", "working", ("condensers", kinds.names, "MEMORY_CONDENSERS")),
    *_table(
        "memory.condenser.llm_summarizing",
        "working",
        ("prompt_file", kinds.path, "MEMORY_PROMPT_FILE"),
        ("preserve_sections", kinds.names, "MEMORY_PRESERVE_SECTIONS"),
    ),
    *_table(
        "memory.recall",
        "recall",
        ("top_k", kinds.count, "MEMORY_RECALL_TOP_K"),
        ("max_tokens", kinds.count, "MEMORY_RECALL_MAX_TOKENS"),
        ("half_life_days", kinds.number, "MEMORY_TIME_DECAY_DAYS"),
        ("threshold", kinds.or_none(kinds.number), "MEMORY_SIMILARITY_THRESHOLD"),
        ("weights", kinds.weights, "MEMORY_RECALL_WEIGHTS"),
        ("strict_type", kinds.flag, "MEMORY_RECALL_STRICT_TYPE"),
        ("timezone", kinds.text, "MEMORY_TIMEZONE"),
    ),
    *_table(
        "memory.reranker",
        "reranker",
        ("model", kinds.text, "MEMORY_RERANKER"),
        ("folder", kinds.path, "MEMORY_RERANKER_FOLDER"),
    ),
    *_table(
        "memory.facts",
        "facts",
        ("extract", kinds.flag, "MEMORY_FACTS_EXTRACT"),
        ("max_hops", kinds.count, "MEMORY_FACTS_MAX_HOPS"),
        ("single_valued", kinds.names, "MEMORY_FACTS_SINGLE_VALUED"),
    ),
    *_table(
        "memory.lessons",
        "lessons",
        ("hide_isolated", kinds.flag, "MEMORY_LESSONS_HIDE_ISOLATED"),
        ("share_across_users", kinds.flag, "MEMORY_LESSONS_SHARE_ACROSS_USERS"),
        ("min_users", kinds.count, "MEMORY_LESSONS_MIN_USERS"),
    ),
)
BY_KEY = {setting.key: setting for setting in SETTINGS}


ENVIRONMENT = "the environment"
_PLAIN_ADDRESS = re.compile(
    r"(?P<scheme>[\w+]+://)?(?P<credentials>[^?= ]*@)?"
    r"(?P<server>(?:\[[\w:]+\]|[\w.-]*)(?::\d+)?(?:/[\w./-]*)?)(?:\?[^@]*)?"
)


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    """As it was written: a variable or a TOML key."""
    shown: str
    """The value, safe to print."""
    source: str
    setting: Setting = field(repr=False)
    value: Any = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name} in {self.source}"


Group = Mapping[str, Entry]
"""The entries that make one object, by argument."""


def read_entry(setting: Setting, name: str, written: object, file: Path | None) -> Entry:
    """A relative path in a file starts from that file's folder."""
    source = ENVIRONMENT if file is None else str(file)
    value = setting.kind(f"{name} in {source}", written)
    if isinstance(value, Path) and file is not None:
        value = file.parent / value
    return Entry(name, _shown(setting, value), source, setting, value)


def is_blank(written: object) -> bool:
    return written is None or (isinstance(written, str) and not written.strip())


def values_of(group: Group) -> dict[str, Any]:
    return {argument: entry.value for argument, entry in group.items()}


@contextmanager
def blaming(group: Group) -> Iterator[None]:
    """An error about an argument also says where it was set."""
    try:
        yield
    except InvalidInputError as error:
        named = [entry for argument, entry in group.items() if re.search(rf"\b{argument}\b", str(error))]
        culprits = ", ".join(map(str, named or group.values()))
        raise InvalidInputError(f"{culprits}: {error}" if culprits else str(error)) from None


def _shown(setting: Setting, value: object) -> str:
    if setting.kind is kinds.secret:
        return "***"
    shown = ", ".join(value) if isinstance(value, tuple) else str(value)
    is_address = setting.kind in (kinds.address, kinds.location) and isinstance(value, str)
    return visible(_masked(shown) if is_address else redact(shown))


def _masked(address: str) -> str:
    """Without credentials or query, and without the rest too if their edges are in doubt."""
    parts = _PLAIN_ADDRESS.fullmatch(address)
    return f"{parts['scheme'] or ''}{'***@' if parts['credentials'] else ''}{parts['server']}" if parts else "***"
